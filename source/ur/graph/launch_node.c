/* Adding a kernel launch to a graph. */
#include "ur/graph/state.h"
#include "ur/result.h"

#include <string.h>

static ur_result_t keep_kernel(zest_graph *graph, zest_kernel *kernel) {
    size_t count = graph->kernels.count;
    if (count && graph->kernels.items[count - 1] == kernel) return UR_RESULT_SUCCESS;
    if (kernel->context->ze != graph->context->ze)
        return zest_fail(UR_RESULT_ERROR_INVALID_CONTEXT, "kernel %s is of another context",
                         kernel->name);
    if (!zest_array_push(&graph->kernels, kernel)) return zest_out_of_memory();
    return urKernelRetain(kernel);
}

static void *take_zeroed(zest_graph *graph, size_t count, size_t size) {
    void *memory = zest_arena_take(&graph->arena, count * size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

/* Sets `*out_most` to the most arguments that any choice has. */
__attribute__((noinline)) static ur_result_t create_site(zest_graph *graph, zest_kernel *kernel,
                                                         uint32_t alternative_count,
                                                         zest_kernel *const *alternatives,
                                                         zest_site **out_site, uint32_t *out_most) {
    zest_site *site = take_zeroed(graph, 1, sizeof *site);
    zest_choice *choices = take_zeroed(graph, alternative_count + (size_t)1, sizeof *choices);
    if (!site || !choices) return zest_out_of_memory();
    *out_most = 0;
    for (size_t i = 0; i <= alternative_count; i++) {
        zest_choice *choice = &choices[i];
        choice->kernel = i ? alternatives[i - 1] : kernel;
        ZEST_TRY(keep_kernel(graph, choice->kernel));
        ZEST_TRY(zest_kernel_binding(choice->kernel, graph->device, &choice->binding));
        if (choice->binding->argument_count > *out_most)
            *out_most = choice->binding->argument_count;
    }
    site->kernel = kernel;
    site->choices = choices;
    site->choice_count = alternative_count + 1;
    *out_site = site;
    return UR_RESULT_SUCCESS;
}

/* The node gets a buffer's place for every argument, since any may become one. */
__attribute__((noinline)) static ur_result_t fill_site(zest_graph *graph, zest_site *site,
                                                       const zest_launch *launch, uint32_t most,
                                                       zest_node_links *links) {
    zest_argument *arguments = take_zeroed(graph, most, sizeof *arguments);
    zest_buffer_use *uses = take_zeroed(graph, most, sizeof *uses);
    site->rooms = take_zeroed(graph, most, sizeof *site->rooms);
    if (!arguments || !uses || !site->rooms) return zest_out_of_memory();
    site->launch = *launch;
    site->launch.arguments = arguments;
    site->usm_generation = zest_usm_generation;
    for (uint32_t i = 0; i < launch->binding->argument_count; i++) {
        arguments[i] = launch->arguments[i];
        uses[i] = site->kernel->uses[i];
        if (arguments[i].kind != ZEST_ARGUMENT_BYTES) continue;
        site->rooms[i] =
            (zest_room){zest_arena_take(&graph->arena, arguments[i].size), arguments[i].size};
        if (!site->rooms[i].bytes) return zest_out_of_memory();
        arguments[i].bytes = memcpy(site->rooms[i].bytes, arguments[i].bytes, arguments[i].size);
    }
    links->buffers = uses;
    links->buffer_count = most;
    return UR_RESULT_SUCCESS;
}

/* With the graph and the kernel locked. */
static ur_result_t add_launch(zest_graph *graph, zest_kernel *kernel, const zest_range *range,
                              zest_work *work, zest_node_links *links, zest_site *site,
                              uint32_t most) {
    zest_launch launch;
    ZEST_TRY(zest_launch_describe(kernel, graph->device, range, &launch));
    if (site) {
        ZEST_TRY(fill_site(graph, site, &launch, most, links));
        site->dimensions = range->dimensions;
        site->size_is_ours = !range->local;
    } else if (kernel->has_buffers) {
        links->buffers = kernel->uses;
        links->buffer_count = kernel->parameter_count;
    }
    work->commands = &(zest_command){ZEST_COMMAND_LAUNCH, .launch = site ? &site->launch : &launch};
    return zest_graph_add_node(graph, work, links, site);
}

static ur_result_t check_alternatives(const zest_kernel *kernel, uint32_t count,
                                      zest_kernel *const *alternatives) {
    for (uint32_t i = 0; i < count; i++)
        if (!alternatives || !alternatives[i] || alternatives[i] == kernel)
            return zest_fail(UR_RESULT_ERROR_INVALID_VALUE,
                             "alternative %u is null, or is kernel %s itself", i, kernel->name);
    return UR_RESULT_SUCCESS;
}

__attribute__((flatten)) ur_result_t urCommandBufferAppendKernelLaunchExp(
    ur_exp_command_buffer_handle_t graph, ur_kernel_handle_t kernel, uint32_t dimensions,
    const size_t *offset, const size_t *global, const size_t *local, uint32_t alternative_count,
    ur_kernel_handle_t *alternatives, uint32_t dependency_count,
    const ur_exp_command_buffer_sync_point_t *dependencies, uint32_t wait_count,
    const ur_event_handle_t *waits, ur_exp_command_buffer_sync_point_t *out_sync_point,
    ur_event_handle_t *out_event, ur_exp_command_buffer_command_handle_t *out_node) {
    ZEST_TRY(check_alternatives(kernel, alternative_count, alternatives));
    zest_range range = {dimensions, offset, global, local};
    zest_work work = {UR_COMMAND_KERNEL_LAUNCH, 1, NULL, wait_count, waits, out_event};
    zest_node_links links = {dependency_count, dependencies, out_sync_point, out_node};
    zest_site *site = NULL;
    uint32_t most = 0;

    zest_lock_acquire(&graph->lock);
    ur_result_t result = zest_graph_check_links(graph, &work, &links);
    if (!result)
        result = out_node
                     ? create_site(graph, kernel, alternative_count, alternatives, &site, &most)
                     : keep_kernel(graph, kernel);
    if (!result) {
        zest_lock_acquire(&kernel->lock);
        result = add_launch(graph, kernel, &range, &work, &links, site, most);
        zest_lock_release(&kernel->lock);
    }
    zest_lock_release(&graph->lock);
    return result;
}
