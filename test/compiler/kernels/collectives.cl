#include <opencl-c.h> /* clang knows Intel's sub-group functions only from here */

#include "collective_functions.h"
#include "shape.h"

#define INLINE static __attribute__((always_inline))
#define EVALUATE(call, reference) *out++ = (long)(call);

INLINE size_t item(void) {
    return get_group_id(0) * get_local_size(0) * get_local_size(1) + get_local_linear_id();
}

kernel void group(global const int *values, global long *out) {
    int x = values[item()];
    out += RESULTS_PER_ITEM * item();
    GROUP_FUNCTIONS(EVALUATE)
}

INLINE int through_local_memory(int x, local int *scratch) {
    scratch += get_sub_group_id() * get_max_sub_group_size();
    scratch[get_sub_group_local_id()] = x;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    return scratch[(get_sub_group_local_id() + 1) % get_sub_group_size()];
}

/* Whole sub-groups take the branch or leave it. */
INLINE void uniform(int x, global long *out, local int *scratch) {
    uint lane = get_sub_group_local_id(), size = get_sub_group_size();
    if (get_sub_group_id() == 1) return;
    SUB_GROUP_FUNCTIONS(EVALUATE)
}

/* Work-items leave the loop in three rounds, and the last to leave keep each other company. */
INLINE void divergent(int x, global long *out) {
    uint lane = get_sub_group_local_id(), size = get_sub_group_size();
    if (x % 7 == 0) return;
    int round = 0;
    do {
        global long *start = out;
        NON_UNIFORM_FUNCTIONS(EVALUATE)
        out = start;
    } while (round++ < (x + 100) % 3);
}

INLINE void blocks(global const uint *in, global uint *out) {
    size_t start = 2 * (item() - get_sub_group_local_id());
    uint2 pair = intel_sub_group_block_read2(in + start);
    intel_sub_group_block_write2(out + start, (uint2)(pair.y, pair.x + get_sub_group_local_id()));
}

#define KERNELS(size)                                                                              \
    __attribute__((intel_reqd_sub_group_size(size))) kernel void uniform_##size(                   \
        global const int *values, global long *out) {                                              \
        local int scratch[256];                                                                    \
        uniform(values[item()], out + RESULTS_PER_ITEM * item(), scratch);                         \
    }                                                                                              \
    __attribute__((intel_reqd_sub_group_size(size))) kernel void divergent_##size(                 \
        global const int *values, global long *out) {                                              \
        divergent(values[item()], out + RESULTS_PER_ITEM * item());                                \
    }                                                                                              \
    __attribute__((intel_reqd_sub_group_size(size))) kernel void blocks_##size(                    \
        global const uint *in, global uint *out) {                                                 \
        blocks(in, out);                                                                           \
    }
KERNELS(4)
KERNELS(8)
KERNELS(16)
KERNELS(32)
KERNELS(64)
