/* Command lists. An immediate list writes into its ring, and a regular one into a recording.
 * One thread at a time appends to a list. */
#pragma once

#include "driver/recording.h"
#include "driver/submit.h"

struct _ze_command_list_handle_t {
    zest_ring *ring; /* NULL in a regular list */
    zest_context *context;
    zest_device *device;
    uint32_t group, index;
    bool in_order, synchronous, is_mutable;
    zest_recording recording;
    void *clock_slot; /* for timestamps on their way to ordinary host memory */
};

ze_result_t zest_list_check_events(const zest_list *list, const zest_events *events);

/* Checks the events and gives the place for `size` bytes of commands, which may be 0. The caller
 * has made its own checks, writes whole commands there and ends the append. */
ze_result_t zest_list_begin(zest_list *list, size_t size, const zest_events *events,
                            void **out_commands);
ze_result_t zest_list_end(zest_list *list, size_t size, const zest_events *events);

/* Both at once, for one command or none (NULL). */
ze_result_t zest_list_append(zest_list *list, const zest_command *command,
                             const zest_events *events);

/* Notes that the list has been given the event to signal. */
void zest_list_attach(const zest_list *list, zest_event *signal);

/* Checks that regular lists can run on the ring, and submits them without publishing. */
ze_result_t zest_lists_check(zest_ring *ring, uint32_t count, zest_list **lists);
ze_result_t zest_lists_submit(zest_ring *ring, uint32_t count, zest_list **lists);
