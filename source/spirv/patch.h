/* Rewrites one module according to the decisions in its call graph. */
#pragma once

#include "spirv/call_graph.h"

/* `out_module` gets no words if the module needs no change. */
zest_spirv_status zest_spirv_patch(const zest_spirv_index *index, const zest_call_graph *graph,
                                   bool emulate_clusters, zest_spirv *out_module);
