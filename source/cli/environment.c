/* The variables behind `zest run` and `zest env`. */
#include "cli/cli.h"

#include <dlfcn.h>
#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOADER "libze_loader.so.1"

/* The command is short-lived, so its strings last until it ends. */
static char *join(const char *first, const char *separator, const char *second) {
    char *text;
    if (asprintf(&text, "%s%s%s", first, *first && *second ? separator : "", second) < 0)
        err(ZEST_EXIT_FAILED, NULL);
    return text;
}

static char *library_path(const char *name) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) err(ZEST_EXIT_FAILED, "cannot find its own folder");
    return join(dirname(dirname(self)), "/lib/", name);
}

static const char *current(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static void set(zest_environment *environment, const char *name, const char *value) {
    if (setenv(name, value, 1)) err(ZEST_EXIT_FAILED, "%s", name);
    environment->names[environment->count++] = name;
}

static void set_default(zest_environment *environment, const char *name, const char *value) {
    if (!*current(name)) set(environment, name, value);
}

static const char *list_with(const char *list, const char *separator, const char *item) {
    size_t length = strlen(item);
    for (const char *at = list; (at = strstr(at, item)); at++)
        if ((at == list || at[-1] == *separator) && (!at[length] || at[length] == *separator))
            return list;
    return join(list, separator, item);
}

/* ZE_ENABLE_ALT_DRIVERS replaces the loader's own search, so Intel's driver is named too, but only
 * if it is installed: with more than one name, the loader wraps every handle. */
static const char *drivers(const char *device) {
    const char *given = current("ZE_ENABLE_ALT_DRIVERS");
    if (device && !strcmp(device, "intel")) return ZEST_INTEL_DRIVER;
    const char *ours = library_path("libze_zest.so");
    if (device) return ours;
    if (!*given && dlopen(ZEST_INTEL_DRIVER, RTLD_LAZY)) given = ZEST_INTEL_DRIVER;
    return list_with(given, ",", ours);
}

static void validate(zest_environment *environment) {
    const char *layers = current("UR_ENABLE_LAYERS");
    layers = list_with(layers, ",", "UR_LAYER_PARAMETER_VALIDATION");
    set(environment, "UR_ENABLE_LAYERS", list_with(layers, ",", "UR_LAYER_LEAK_CHECKING"));
    set_default(environment, "UR_LOG_VALIDATION", "level:warning;output:stderr");
    set(environment, "ZE_ENABLE_PARAMETER_VALIDATION", "1");
    set(environment, "ZEL_ENABLE_BASIC_LEAK_CHECKER", "1");
}

/* The loader's validation layer can log each call with its arguments and result. */
static void trace(zest_environment *environment) {
    set(environment, "ZEL_ENABLE_LOADER_LOGGING", "1");
    set(environment, "ZEL_LOADER_LOGGING_LEVEL", "trace");
    set(environment, "ZEL_LOADER_LOGGING_ENABLE_SUCCESS_PRINT", "1");
    set_default(environment, "ZEL_LOADER_LOG_CONSOLE", "1");
}

zest_environment zest_environment_apply(const zest_options *options) {
    zest_environment environment = {0};
    const char *plugin = library_path("libur_adapter_zest.so");
    if (strpbrk(plugin, ",:;"))
        errx(ZEST_EXIT_FAILED, "the loaders cannot take a path with ',', ':' or ';': move %s",
             plugin);
    set(&environment, "UR_ADAPTERS_FORCE_LOAD", plugin);
    set(&environment, "ZE_ENABLE_ALT_DRIVERS", drivers(options->device));
    if (options->device && strcmp(options->device, "intel") != 0)
        set(&environment, "ZEST_DEVICE", options->device);
    set_default(&environment, "ZEST_LOG", "error");

    /* The runtime's own sycl.conf admits no Level Zero device but Intel's GPUs. */
    if (!getenv("SYCL_DEVICE_ALLOWLIST"))
        set_default(&environment, "SYCL_CONFIG_FILE_NAME", "/dev/null");

    const char *runtime = realpath(library_path("zest/runtime"), NULL);
    if (runtime)
        set(&environment, "LD_LIBRARY_PATH", list_with(current("LD_LIBRARY_PATH"), ":", runtime));

    if (options->validate || options->trace) set(&environment, "ZE_ENABLE_VALIDATION_LAYER", "1");
    if (options->validate) validate(&environment);
    if (options->trace) trace(&environment);
    return environment;
}

void *zest_open_loader(void) {
    const char *lent = library_path("zest/runtime/" LOADER);
    void *loader = dlopen(access(lent, R_OK) ? LOADER : lent, RTLD_LAZY);
    if (!loader)
        warnx("%s\nZest needs the Level Zero loader: install libze1 (Debian 13, Ubuntu 24.04) or "
              "level-zero (conda-forge), and put its folder in LD_LIBRARY_PATH.",
              dlerror());
    return loader;
}
