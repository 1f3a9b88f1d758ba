#include "cpu/codegen/variant.h"

#include "cpu/codegen/host.h"
#include "cpu/workers.h"

/* What an output may hope to keep of the caches. The sizes that the system reports are those of the
 * whole chip, which other programs and virtual machines share. */
enum { SHARED_CACHE = 16 << 20, CACHE_PER_CORE = 2 << 20 };
enum { FEW_GROUPS = 64 };

static unsigned smaller(unsigned a, unsigned b) {
    return a < b ? a : b;
}

/* The least power of two that holds `count`, up to `limit`. */
static unsigned lanes_to_hold(uint64_t count, unsigned limit) {
    return count >= limit ? limit : count == 1 ? 1 : 2U << (31 - __builtin_clz(count - 1));
}

/* A few work-items that run long are better spread over cores than over lanes. */
static unsigned lanes_for(const zest_facts *facts, uint64_t items) {
    if (items == 1 || !facts->has_loops) return items == 1 ? 1 : facts->lanes;
    uint64_t each = items / zest_workers_count();
    return each <= 2                     ? 1
           : each >= 4ULL * facts->lanes ? facts->lanes
                                         : smaller(facts->lanes, zest_host()->vector_bytes / 4);
}

/* The first axis but `taken` that has several work-items, if there is one. */
static unsigned first_long_axis(const uint64_t size[3], unsigned taken) {
    for (unsigned axis = 0; axis < 3; axis++)
        if (size[axis] > 1 && axis != taken) return axis;
    return !taken;
}

static void tile_range(zest_variant *variant, const zest_facts *facts,
                       const zest_cpu_launch *launch) {
    uint64_t size[] = {zest_global_size(launch, 0), zest_global_size(launch, 1),
                       zest_global_size(launch, 2)};
    uint64_t items = size[0] * size[1] * size[2];
    unsigned axis = size[facts->axis] >= 8 ? facts->axis : first_long_axis(size, 3);
    unsigned row_axis = first_long_axis(size, axis), lanes = lanes_for(facts, items), rows = 1,
             columns = lanes;
    if (size[row_axis] > 1) { /* short rows are stacked, not padded */
        if (lanes == facts->lanes && size[row_axis] >= 4ULL * facts->rows)
            columns /= smaller(facts->rows, lanes);
        columns = lanes_to_hold(size[axis], columns);
        rows = lanes_to_hold(size[row_axis], smaller(lanes / columns, ZEST_MAX_ROWS));
    }
    variant->axis = axis, variant->row_axis = row_axis, variant->columns = columns,
    variant->rows = rows;
    variant->whole = !(size[axis] & (columns - 1)) && !(size[row_axis] & (rows - 1));
}

static void tile_group(zest_variant *variant, const zest_facts *facts, const uint32_t size[3]) {
    uint32_t items = zest_volume(size);
    unsigned axis = 0;
    while (items > 1 && size[axis] == 1) axis++;
    uint32_t length = size[axis], pitch = length;
    unsigned lanes = facts->has_collectives ? facts->lanes : lanes_to_hold(items, facts->lanes);
    unsigned columns = lanes;
    if (length < items) {
        if (!facts->has_collectives && length % 4) {
            unsigned padding = lanes_to_hold(length, smaller(lanes, 16));
            pitch = (length + padding - 1) & -padding;
        }
        columns = smaller(pitch & -pitch, lanes);
        if (!facts->has_collectives) lanes = smaller(lanes, columns * ZEST_MAX_ROWS);
        if (lanes > columns * ZEST_MAX_ROWS) columns = lanes;
    }
    for (unsigned i = 0; i < 3; i++) variant->group_size[i] = size[i];
    variant->pitch = pitch, variant->axis = axis;
    variant->columns = columns, variant->rows = lanes / columns;
    variant->whole = pitch == length && !(items & (lanes - 1));
}

/* A program that launches a few work-groups may count on each having a core, and wait for them. */
static bool runs_together(const zest_facts *facts, const zest_cpu_launch *launch) {
    if (launch->cooperative) return facts->waits_for_grid || facts->spins;
    return facts->watches && zest_volume(launch->group_count) <= FEW_GROUPS + zest_workers_count();
}

zest_variant zest_variant_for(const zest_facts *facts, const zest_cpu_launch *launch,
                              bool specialise) {
    zest_variant variant = {.together = runs_together(facts, launch), .rows = 1};
    bool has_clusters =
        (launch->cluster_size[0] | launch->cluster_size[1] | launch->cluster_size[2]) > 1;
    variant.stepping = variant.together || (facts->waits_for_cluster && has_clusters);
    variant.flat = !facts->sees_groups && !variant.stepping;
    if (variant.flat)
        tile_range(&variant, facts, launch);
    else if (specialise)
        tile_group(&variant, facts, launch->group_size);
    else
        variant.columns = facts->has_collectives ? facts->lanes : smaller(facts->lanes, 16);
    variant.aligned = !(launch->global_offset[variant.axis] & (variant.columns - 1));
    variant.streaming =
        !variant.stepping &&
        zest_volume(launch->group_size) * zest_volume(launch->group_count) * facts->output_bytes >
            SHARED_CACHE + (uint64_t)CACHE_PER_CORE * zest_workers_count();
    return variant;
}

uint32_t zest_variant_gangs(const zest_variant *variant, uint32_t group_items) {
    if (variant->pitch)
        group_items = group_items / variant->group_size[variant->axis] * variant->pitch;
    return (group_items + zest_variant_lanes(variant) - 1) / zest_variant_lanes(variant);
}
