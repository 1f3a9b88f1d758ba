/* Command buffers, here called graphs. Safe from any thread. */
#pragma once

#include "ur/context.h"

/* What a node has besides its work. */
typedef struct zest_node_links {
    uint32_t dependency_count;
    const ur_exp_command_buffer_sync_point_t *dependencies;
    ur_exp_command_buffer_sync_point_t *out_sync_point; /* or NULL */
    ur_exp_command_buffer_command_handle_t *out_node;   /* or NULL */
    /* The graph retains these, and migrates them before each run. */
    uint32_t buffer_count;
    const zest_buffer_use *buffers;
    /* Optional. If the node is added, this runs once the graph is released and idle. */
    zest_cleanup cleanup;
} zest_node_links;

zest_context *zest_graph_context(ur_exp_command_buffer_handle_t graph);
zest_device *zest_graph_device(ur_exp_command_buffer_handle_t graph);

/* Checks the graph's state and both wait lists, and adds one node. */
ur_result_t zest_graph_add(ur_exp_command_buffer_handle_t graph, const zest_work *work,
                           const zest_node_links *links);
