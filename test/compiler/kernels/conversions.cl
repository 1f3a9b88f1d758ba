/* Each kernel converts one type to every type, in the four rounding modes; integers saturate. Each
 * result has an array of 8 bytes for each item, which it fills from the start. */
#include "shape.h"

#define ONE(type, suffix)                                                                          \
    PUT((global type *)results, JOIN(SHAPED(convert_##type), suffix)(x));                          \
    results += ITEM_COUNT;
#define TO_INTEGER(type)                                                                           \
    ONE(type, _sat_rte) ONE(type, _sat_rtz) ONE(type, _sat_rtp) ONE(type, _sat_rtn)
#define TO_REAL(type) ONE(type, _rte) ONE(type, _rtz) ONE(type, _rtp) ONE(type, _rtn)

// clang-format off
#define KERNEL(type)                                                                               \
    kernel void from_##type(global type *values, global ulong *results) {                          \
        SHAPED(type) x = GET(values);                                                              \
        TO_INTEGER(char) TO_INTEGER(uchar) TO_INTEGER(short) TO_INTEGER(ushort)                    \
        TO_INTEGER(int) TO_INTEGER(uint) TO_INTEGER(long) TO_INTEGER(ulong)                        \
        TO_REAL(half) TO_REAL(float) TO_REAL(double)                                               \
    }

KERNEL(char) KERNEL(uchar) KERNEL(short) KERNEL(ushort) KERNEL(int) KERNEL(uint) KERNEL(long)
KERNEL(ulong) KERNEL(half) KERNEL(float) KERNEL(double)

kernel void through_halves(global float *values, global half *halves, global float *results) {
    size_t i = get_global_id(0), count = get_global_size(0);
    float4 x = vload4(i, values);
    vstore_half4(x, i, halves);
    vstorea_half3_rtz(x.xyz, count + i, halves);
    vstore_half_rtz((double)x.w, 4 * (count + i) + 3, halves);
    vstore_half2_rtp(x.lo, 2 * (2 * count + i), halves);
    vstorea_half2_rtp(convert_double2(x.hi), 2 * (2 * count + i) + 1, halves);
    vstore_half4_rtn(x, 3 * count + i, halves);
    vstore4((float4)(vloada_half3(i, halves).xy, vload_half2(2 * i + 1, halves).x, vload_half(4 * i + 3, halves)),
            i, results);
}
// clang-format on
