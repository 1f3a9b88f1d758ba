/* The `zest` command: its options, its help, and `run` and `env`. */
#include "base/array.h"
#include "base/settings.h"
#include "cli/cli.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: zest run [--device cpu|nvidia|intel] [--validate] [--trace] PROGRAM [ARG...]\n"
    "       zest env [--device cpu|nvidia|intel] [--validate] [--trace]\n"
    "       zest devices [--json]\n"
    "\n"
    "Runs SYCL and Unified Runtime programs on CPUs, NVIDIA GPUs and Intel GPUs.\n"
    "\n"
    "Commands:\n"
    "  run          Run PROGRAM on Zest and pass on its exit status\n"
    "  env          Print the variables that run sets, for: eval \"$(zest env)\"\n"
    "  devices      List the devices and their queue groups, and say why others are absent\n"
    "\n"
    "Options:\n"
    "  --device D   Show the program only this kind of device\n"
    "  --validate   Check the arguments of Unified Runtime and Level Zero calls, and for leaks\n"
    "  --trace      Print each Level Zero call to standard error\n"
    "  --json       Print the devices as JSON\n"
    "  --help       Print this text\n"
    "  --version    Print the version\n"
    "\n"
    "Settings, as environment variables:\n";

static int print_help(void) {
    fputs(usage, stdout);
    for (size_t i = 0; i < ZEST_SETTING_COUNT; i++) {
        const zest_setting_row *row = &zest_setting_rows[i];
        printf("  %s=%s", row->variable, row->values);
        if (*row->fallback) printf("  (default: %s)", row->fallback);
        printf("\n               %s\n", row->help);
    }
    return 0;
}

static int run(const zest_options *options, char **arguments) {
    if (!*arguments) errx(ZEST_EXIT_FAILED, "run needs a program; see zest --help");
    /* Without the loader a program sees no device and no reason. It may bring its own, so go on. */
    zest_open_loader();
    zest_environment_apply(options);
    execvp(*arguments, arguments);
    err(errno == ENOENT ? ZEST_EXIT_NOT_FOUND : ZEST_EXIT_CANNOT_RUN, "%s", *arguments);
}

static int print_environment(const zest_options *options, char **arguments) {
    if (*arguments) errx(ZEST_EXIT_FAILED, "env takes no argument, but got '%s'", *arguments);
    zest_environment environment = zest_environment_apply(options);
    for (size_t i = 0; i < environment.count; i++) {
        printf("export %s='", environment.names[i]);
        for (const char *c = getenv(environment.names[i]); *c; c++)
            *c == '\'' ? fputs("'\\''", stdout) : putchar(*c);
        puts("'");
    }
    return 0;
}

static int devices(const zest_options *options, char **arguments) {
    if (*arguments) errx(ZEST_EXIT_FAILED, "devices takes no argument, but got '%s'", *arguments);
    zest_environment_apply(options);
    return zest_list_devices(options);
}

static const struct option long_options[] = {
    {"device", required_argument, NULL, 'd'}, {"validate", no_argument, NULL, 'v'},
    {"trace", no_argument, NULL, 't'},        {"json", no_argument, NULL, 'j'},
    {"help", no_argument, NULL, 'h'},         {0}};

typedef struct command {
    const char *name;
    const char *options; /* the letters of its long options */
    int (*execute)(const zest_options *options, char **arguments);
} command;

static const command commands[] = {
    {"run", "dvt", run}, {"env", "dvt", print_environment}, {"devices", "j", devices}};

static int execute(const command *chosen, int argc, char **argv) {
    zest_options options = {0};
    int letter, index;
    optind = 2;
    while ((letter = getopt_long(argc, argv, "+h", long_options, &index)) != -1) {
        if (letter == 'h') return print_help();
        if (letter == '?') errx(ZEST_EXIT_FAILED, "see zest --help");
        if (!strchr(chosen->options, letter))
            errx(ZEST_EXIT_FAILED, "%s has no option --%s", chosen->name, long_options[index].name);
        if (letter == 'd') options.device = optarg;
        options.validate |= letter == 'v';
        options.trace |= letter == 't';
        options.json |= letter == 'j';
    }
    if (options.device && strcmp(options.device, "cpu") != 0 &&
        strcmp(options.device, "nvidia") != 0 && strcmp(options.device, "intel") != 0)
        errx(ZEST_EXIT_FAILED, "--device is \"%s\"; expected cpu|nvidia|intel", options.device);
    if (zest_settings_problem()) errx(ZEST_EXIT_FAILED, "%s", zest_settings_problem());
    return chosen->execute(&options, argv + optind);
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) errx(ZEST_EXIT_FAILED, "expected run, env or devices; see zest --help");
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) return print_help();
    if (!strcmp(argv[1], "--version")) return puts("zest " ZEST_VERSION) < 0;
    for (size_t i = 0; i < ZEST_COUNT(commands); i++)
        if (!strcmp(argv[1], commands[i].name)) return execute(&commands[i], argc, argv);
    errx(ZEST_EXIT_FAILED, "'%s' is not a command; see zest --help", argv[1]);
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    if (fflush(stdout) || ferror(stdout)) err(ZEST_EXIT_FAILED, "standard output");
    return status;
}
