/* Regular, in-order command lists, which a context keeps for reuse. Safe from any thread. */
#pragma once

#include "ur/context.h"

typedef struct zest_list {
    ze_command_list_handle_t ze;
    zest_context *context;
    zest_device *device;
    uint32_t group;
    bool is_mutable;
    struct zest_list *next_spare;
} zest_list;

/* An empty, open list. */
ur_result_t zest_list_take(zest_context *context, zest_device *device, uint32_t group,
                           bool is_mutable, zest_list **out_list);

/* Ends the use of a list that is not running, or of NULL. Has the form of a zest_cleanup. */
void zest_list_return(void *list);

void zest_lists_destroy(zest_context *context);
