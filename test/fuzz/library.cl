/* A small module that calls much of OpenCL's library, for mutations to start from. */
#include <opencl-c.h>

#define WIDTH 2
#include "../compiler/kernels/collective_functions.h"
#include "../compiler/kernels/math_functions.h"
#include "../compiler/kernels/shape.h"

#define AS_UNSIGNED as_uint2
#define STORE(name, call, ...) *out++ = call;
#define STORE_COLLECTIVE(call, reference) *out++ = call;

typedef float2 T;

kernel void math(float2 x, float2 y, float2 z, int2 n, volatile global float2 *out) {
    float2 real;
    int2 integer;
    MATH_FUNCTIONS(STORE)
    FAST_FUNCTIONS(STORE)
    *out = normalize(x) + length(cross(x.xyxy, y.xyxy)) + convert_float2_rtz(integer);
    vstore_half2_rtp(convert_double2(convert_uchar2_sat_rte(x)), 1, (global half *)out);
}

#define through_local_memory(x, scratch) x

kernel void collectives(int x, volatile global long *out) {
    uint lane = get_sub_group_local_id(), size = get_sub_group_size();
    GROUP_FUNCTIONS(STORE_COLLECTIVE)
    SUB_GROUP_FUNCTIONS(STORE_COLLECTIVE)
    NON_UNIFORM_FUNCTIONS(STORE_COLLECTIVE)
    intel_sub_group_block_write2((global uint *)out,
                                 intel_sub_group_block_read2((global uint *)out));
}
