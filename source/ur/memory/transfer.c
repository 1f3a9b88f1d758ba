#include "ur/memory/transfer.h"

#include "ur/queue.h"
#include "ur/result.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { SEED_BYTES = 64 * 1024 };

zest_context *zest_request_context(const zest_request *request) {
    return request->queue ? zest_queue_context(request->queue) : zest_graph_context(request->graph);
}

zest_device *zest_request_device(const zest_request *request) {
    return request->queue ? zest_queue_device(request->queue) : zest_graph_device(request->graph);
}

inline ur_result_t zest_request_submit(zest_request *request, const zest_command *commands,
                                       size_t count) {
    request->work.commands = commands;
    request->work.command_count = (uint32_t)count;
    if (request->graph) return zest_graph_add(request->graph, &request->work, request->links);
    return request->blocking ? zest_queue_submit_and_wait(request->queue, &request->work)
                             : zest_queue_submit(request->queue, &request->work);
}

inline ur_result_t zest_transfer_copy(zest_request *request, void *to, const void *from,
                                      size_t size) {
    zest_command copy = {ZEST_COMMAND_COPY, .copy = {to, from, size}};
    return zest_request_submit(request, &copy, size && to != from);
}

/* Commands that run in order. Running out of memory is remembered until they are submitted. */
typedef struct plan {
    ZEST_ARRAY(zest_command) commands;
    ZEST_ARRAY(zest_regions) regions; /* one for each ZEST_COMMAND_COPY_REGION */
    bool failed;
} plan;

static void plan_copy(plan *p, void *to, const void *from, size_t size) {
    p->failed |=
        !zest_array_push(&p->commands, (zest_command){ZEST_COMMAND_COPY, .copy = {to, from, size}});
}

static void plan_region(plan *p, zest_box to, zest_box from, ur_rect_region_t region) {
    bool flat = region.depth == 1;
    ze_copy_region_t extent = {.width = (uint32_t)region.width,
                               .height = (uint32_t)region.height,
                               .depth = flat ? 0 : (uint32_t)region.depth};
    zest_regions regions = {extent,
                            extent,
                            (uint32_t)to.row_pitch,
                            flat ? 0 : (uint32_t)to.slice_pitch,
                            (uint32_t)from.row_pitch,
                            flat ? 0 : (uint32_t)from.slice_pitch};
    zest_command copy = {ZEST_COMMAND_COPY_REGION, .copy_region = {to.start, from.start}};
    p->failed |= !zest_array_push(&p->regions, regions) || !zest_array_push(&p->commands, copy);
}

/* Level Zero's regions have 32-bit fields, so no command spans more than 4 GiB. */
static void plan_rows(plan *p, zest_box to, zest_box from, size_t width, size_t height) {
    if (to.row_pitch == width && from.row_pitch == width) {
        plan_copy(p, to.start, from.start, width * height);
        return;
    }
    size_t most_rows = MAX(UINT32_MAX / MAX(to.row_pitch, from.row_pitch), 1);
    for (size_t row = 0; row < height && !p->failed; row += most_rows) {
        size_t rows = MIN(most_rows, height - row);
        zest_box target = {to.start + row * to.row_pitch, to.row_pitch};
        zest_box source = {from.start + row * from.row_pitch, from.row_pitch};
        if (rows == 1)
            plan_copy(p, target.start, source.start, width);
        else
            plan_region(p, target, source, (ur_rect_region_t){width, rows, 1});
    }
}

static bool suits_one_region(zest_box box, size_t depth) {
    return box.slice_pitch <= UINT32_MAX / depth && box.slice_pitch % box.row_pitch == 0;
}

static void plan_box(plan *p, zest_box to, zest_box from, ur_rect_region_t region) {
    bool has_no_gaps_between_slices = to.slice_pitch == to.row_pitch * region.height &&
                                      from.slice_pitch == from.row_pitch * region.height;
    if (region.depth == 1 || has_no_gaps_between_slices) {
        plan_rows(p, to, from, region.width, region.height * region.depth);
    } else if (suits_one_region(to, region.depth) && suits_one_region(from, region.depth)) {
        plan_region(p, to, from, region);
    } else {
        for (size_t z = 0; z < region.depth && !p->failed; z++)
            plan_rows(p, (zest_box){to.start + z * to.slice_pitch, to.row_pitch},
                      (zest_box){from.start + z * from.slice_pitch, from.row_pitch}, region.width,
                      region.height);
    }
}

/* Also ends the plan. */
static ur_result_t submit_plan(zest_request *request, plan *p) {
    const zest_regions *regions = p->regions.items;
    zest_array_each (command, &p->commands)
        if (command->kind == ZEST_COMMAND_COPY_REGION) command->copy_region.regions = regions++;
    ur_result_t result = p->failed
                             ? zest_out_of_memory()
                             : zest_request_submit(request, p->commands.items, p->commands.count);
    free(p->commands.items);
    free(p->regions.items);
    return result;
}

ur_result_t zest_transfer_copy_box(zest_request *request, zest_box to, zest_box from,
                                   ur_rect_region_t region) {
    plan p = {0};
    if (region.width && region.height && region.depth) plan_box(&p, to, from, region);
    return submit_plan(request, &p);
}

/* A pattern that Level Zero cannot fill with is repeated in host memory and copied in. The device
 * then doubles what it has until the memory is full. */
typedef struct seed {
    zest_context *context;
    _Alignas(64) char bytes[];
} seed;

static void free_seed(void *data) {
    seed *s = data;
    zest_usm_free(s->context, s);
}

static ur_result_t create_seed(zest_context *context, const void *pattern, size_t pattern_size,
                               size_t size, seed **out_seed) {
    void *memory;
    ZEST_TRY(zest_usm_allocate(context, NULL, UR_USM_TYPE_HOST, sizeof(seed) + size, &memory));
    seed *s = *out_seed = memory;
    s->context = context;
    memcpy(s->bytes, pattern, pattern_size);
    for (size_t done = pattern_size; done < size; done *= 2)
        memcpy(s->bytes + done, s->bytes, MIN(done, size - done));
    return UR_RESULT_SUCCESS;
}

static ur_result_t submit_seeded_plan(zest_request *request, plan *p, seed *s) {
    if (request->links) request->links->cleanup = (zest_cleanup){free_seed, s};
    ur_result_t result = submit_plan(request, p);
    if (result || !request->links) free_seed(s);
    return result;
}

static size_t greatest_common_divisor(size_t a, size_t b) {
    return b ? greatest_common_divisor(b, a % b) : a;
}

/* Rows repeat after the fewest that hold a whole number of patterns. */
__attribute__((noinline)) static ur_result_t fill_by_copies(zest_request *request, char *to,
                                                            size_t pitch, const void *pattern,
                                                            size_t pattern_size, size_t width,
                                                            size_t height) {
    size_t period = pattern_size / greatest_common_divisor(pattern_size, width);
    size_t seed_width = width, seed_height = period;
    if (period == 1 && width > SEED_BYTES)
        seed_width = MAX(SEED_BYTES / pattern_size, 1) * pattern_size;
    else
        seed_height = MIN(MAX(SEED_BYTES / (width * period), 1) * period, height);
    seed *s;
    ZEST_TRY(create_seed(zest_request_context(request), pattern, pattern_size,
                         seed_width * seed_height, &s));
    plan p = {0};
    plan_rows(&p, (zest_box){to, pitch}, (zest_box){s->bytes, seed_width}, seed_width, seed_height);
    for (size_t done = seed_width; done < width; done *= 2)
        plan_copy(&p, to + done, to, MIN(done, width - done));
    for (size_t done = seed_height; done < height; done *= 2)
        plan_rows(&p, (zest_box){to + done * pitch, pitch}, (zest_box){to, pitch}, width,
                  MIN(done, height - done));
    return submit_seeded_plan(request, &p, s);
}

/* The size of a shorter pattern that Level Zero takes and that repeats into this one, or 0. */
static size_t shorten(const char *pattern, size_t size, size_t limit) {
    size_t period = MIN(size & -size, limit);
    return period && !memcmp(pattern, pattern + period, size - period) ? period : 0;
}

static ur_result_t check_pattern(size_t pattern_size, size_t size) {
    if (pattern_size && size % pattern_size == 0) return UR_RESULT_SUCCESS;
    return zest_fail(UR_RESULT_ERROR_INVALID_SIZE,
                     "a pattern of %zu bytes does not divide the %zu bytes to fill", pattern_size,
                     size);
}

inline ur_result_t zest_transfer_fill(zest_request *request, void *to, const void *pattern,
                                      size_t pattern_size, size_t size) {
    size_t limit = request->queue ? zest_queue_max_fill_pattern(request->queue)
                                  : zest_device_max_fill_pattern(zest_request_device(request));
    zest_command fill = {ZEST_COMMAND_FILL, .fill = {to, pattern, pattern_size, size}};
    if (ZEST_UNLIKELY(pattern_size - 1 >= limit || (pattern_size | size) & (pattern_size - 1))) {
        ZEST_TRY(check_pattern(pattern_size, size));
        fill.fill.pattern_size = shorten(pattern, pattern_size, limit);
        if (size && !fill.fill.pattern_size)
            return fill_by_copies(request, to, size, pattern, pattern_size, size, 1);
    }
    return zest_request_submit(request, &fill, size != 0);
}

ur_result_t zest_transfer_fill_rows(zest_request *request, void *to, size_t pitch,
                                    const void *pattern, size_t pattern_size, size_t width,
                                    size_t height) {
    if (pitch == width || height <= 1 || !width)
        return zest_transfer_fill(request, to, pattern, pattern_size, width * height);
    ZEST_TRY(check_pattern(pattern_size, width * height));
    return fill_by_copies(request, to, pitch, pattern, pattern_size, width, height);
}

/* A queue costs little to make, and one of our own would keep its context alive. */
static ur_result_t run_now(zest_context *context, zest_device *device, zest_command command) {
    ur_queue_handle_t queue;
    ZEST_TRY(urQueueCreate(context, device ? device : context->devices[0], NULL, &queue));
    ur_result_t result =
        zest_queue_submit_and_wait(queue, &(zest_work){UR_COMMAND_USM_MEMCPY, 1, &command});
    urQueueRelease(queue);
    return result;
}

ur_result_t zest_copy_now(zest_context *context, zest_device *device, void *to, const void *from,
                          size_t size) {
    return size ? run_now(context, device,
                          (zest_command){ZEST_COMMAND_COPY, .copy = {to, from, size}})
                : UR_RESULT_SUCCESS;
}

ur_result_t zest_zero_now(zest_context *context, zest_device *device, void *to, size_t size) {
    return run_now(context, device, (zest_command){ZEST_COMMAND_FILL, .fill = {to, "", 1, size}});
}
