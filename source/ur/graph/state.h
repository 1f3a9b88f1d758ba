/* The inside of a graph.
 *
 * A graph keeps the descriptions of its commands, in the order in which they were added, which
 * satisfies every dependency. Those are the truth; a recording is a Level Zero list made from them.
 * A running list cannot be changed, so an updatable graph has a few recordings, and each notes the
 * changes that it has yet to receive. */
#pragma once

#include "base/arena.h"
#include "ur/graph/graph.h"
#include "ur/kernel/launch.h"
#include "ur/list.h"
#include "ur/queue/event.h"

enum { ZEST_RECORDINGS = 4 };

typedef struct ur_exp_command_buffer_handle_t_ zest_graph;

typedef enum zest_change {
    ZEST_CHANGED_KERNEL = 1 << 0,
    ZEST_CHANGED_GROUPS = 1 << 1,
    ZEST_CHANGED_GROUP_SIZE = 1 << 2,
    ZEST_CHANGED_OFFSET = 1 << 3,
    ZEST_CHANGED_KIND = 1 << 4, /* it became empty or cooperative, or stopped being so */
    ZEST_FIRST_ARGUMENT_CHANGE = 5,
} zest_change;

/* The last bit stands for all later arguments. */
static inline uint64_t zest_argument_change(uint32_t index) {
    uint32_t bit = ZEST_FIRST_ARGUMENT_CHANGE + index;
    return UINT64_C(1) << (bit < 63 ? bit : 63);
}

typedef struct zest_choice {
    zest_kernel *kernel;
    zest_binding *binding;
} zest_choice;

/* Room for a large argument's bytes. */
typedef struct zest_room {
    void *bytes;
    size_t size;
} zest_room;

/* A launch that can be updated. Its arrays have room for the choice with the most arguments. */
typedef struct zest_site {
    zest_launch launch;
    zest_kernel *kernel;
    uint32_t dimensions;
    bool size_is_ours; /* the program gave no group size */
    uint64_t usm_generation;
    zest_room *rooms;
    uint32_t choice_count;
    zest_choice *choices;
    uint64_t ids[ZEST_RECORDINGS]; /* 0 where the driver cannot change it */
    uint64_t changes[ZEST_RECORDINGS];
} zest_site;

/* Holds references to its events and buffers. */
typedef struct ur_exp_command_buffer_command_handle_t_ {
    zest_handle handle;
    zest_graph *graph;
    ur_command_t type;
    uint32_t first_command, command_count, wait_count, use_count;
    zest_event **waits, *signal;
    zest_buffer_use *uses;
    zest_site *site; /* or NULL */
} zest_node;

typedef struct zest_recording {
    zest_list *list; /* NULL until it is needed */
    bool is_stale;   /* it has missed a change that it cannot receive */
    bool is_open;    /* since it received changes */
    ZEST_ARRAY(zest_site *) changed;
    zest_event *latest_run;
} zest_recording;

struct ur_exp_command_buffer_handle_t_ {
    zest_handle handle;
    zest_context *context;
    zest_device *device;
    ur_exp_command_buffer_desc_t description;
    zest_list *_Atomic native_list; /* while the program appends its own commands */

    zest_lock lock; /* guards the rest */
    bool is_final, has_native_commands;
    bool runs_by_node; /* nodes have events of their own, or buffers that migrate */
    zest_arena arena;
    ZEST_ARRAY(zest_node *) nodes;
    ZEST_ARRAY(zest_command) commands;
    ZEST_ARRAY(zest_kernel *) kernels; /* retained */
    ZEST_ARRAY(zest_cleanup) cleanups;
    size_t site_count;

    zest_recording recordings[ZEST_RECORDINGS], *current;
    zest_event *latest_unrecorded_run;
    zest_event **latest_run; /* points to one of the above */

    ZEST_ARRAY(uint64_t) journal; /* of the update under way */
};

ur_result_t zest_graph_check_waits(uint32_t count, const ur_event_handle_t *waits);

/* Call these with the graph locked. */

ur_result_t zest_graph_check_links(const zest_graph *graph, const zest_work *work,
                                   const zest_node_links *links);

/* The links must have been checked. With a site, the work's one command points to its launch. */
ur_result_t zest_graph_add_node(zest_graph *graph, const zest_work *work,
                                const zest_node_links *links, zest_site *site);

/* Notes a site's changes in every recording. */
void zest_recordings_note(zest_graph *graph, zest_site *site, uint64_t changes);

/* Brings the current recording up to date, if that needs neither a wait nor a new recording. */
void zest_recordings_patch(zest_graph *graph);

/* A closed recording that is up to date. NULL if all are running, or the graph can have none. */
ur_result_t zest_recordings_choose(zest_graph *graph, zest_recording **out_recording);

void zest_recordings_destroy(zest_graph *graph);
