#include "cli/cli.h"

int zest_list_devices(const zest_options *options) {
    (void)options;
    return !zest_open_loader();
}
