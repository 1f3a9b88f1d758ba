/* usage: ur_load_plugin PLUGIN LOADER
 * Asks the plugin for a table beside that loader, and succeeds if it refuses. */
#include "zest/ur.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    void *plugin = argc == 3 && dlopen(argv[2], RTLD_NOW) ? dlopen(argv[1], RTLD_NOW) : NULL;
    ur_result_t (*get_table)(ur_api_version_t, void *) =
        plugin ? dlsym(plugin, "urGetAdapterProcAddrTable") : NULL;
    void *table[64] = {0};
    return !get_table ||
           get_table(UR_API_VERSION_CURRENT, table) != UR_RESULT_ERROR_UNSUPPORTED_VERSION ||
           table[0];
}
