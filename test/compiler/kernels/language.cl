#define CONSTANT constant
#define PRAGMA(text) _Pragma(#text)
#define UNROLL(count) PRAGMA(unroll count)
#include "programs.h"

#define KERNEL(name)                                                                               \
    kernel void test_##name(global const uint *restrict seeds, uint same,                          \
                            global ulong *restrict out) {                                          \
        out[get_global_id(0)] = name(seeds[get_global_id(0)], same);                               \
    }
PROGRAMS(KERNEL)

kernel void positions(global ulong *out) {
    out += 32 * get_global_linear_id();
    for (uint axis = 0; axis < 3; axis++) {
        *out++ = get_global_id(axis);
        *out++ = get_global_size(axis);
        *out++ = get_global_offset(axis);
        *out++ = get_local_id(axis);
        *out++ = get_local_size(axis);
        *out++ = get_enqueued_local_size(axis);
        *out++ = get_group_id(axis);
        *out++ = get_num_groups(axis);
    }
    *out++ = get_local_linear_id();
    *out++ = get_work_dim();
}

typedef struct parcel {
    char tag;
    float3 vector;
    global const int *pointer;
    short tail;
} parcel;

typedef struct table {
    int entries[100];
} table;

kernel void arguments(char a, double b, ushort c, int3 d, parcel e, long16 f, table g, uchar2 h,
                      constant int *i, global int *null, global long *out) {
    size_t id = get_global_id(0);
    e.tail += id; /* each work-item has its own copy */
    g.entries[id] = -1;
    out += 10 * id;
    vstore8((long8)(a, b, c, d.z, e.tag + e.vector.z + *e.pointer, e.tail, f.sf, h.y), 0, out);
    out[8] = g.entries[id + 1] + g.entries[id];
    out[9] = i[1] + (null == 0);
}

kernel void vectors(global int8 *in, global int *out) {
    size_t id = get_global_id(0);
    int8 v = in[id];
    uint4 mask = as_uint4(v.hi);
    int4 changed = v.lo;
    changed[mask.x % 4] = v[mask.y % 8];
    out += 24 * id;
    vstore4(v.s7520, 0, out);
    vstore4(shuffle(v, mask), 1, out);
    vstore4(shuffle2(v.even, v.odd, mask), 2, out);
    vstore4(changed, 3, out);
    vstore4((int4)(v.s01 > v.s23, as_char4(v.s0).w, as_int2(as_long(v.s45) >> 8).x), 4, out);
    vstore3(v.s123 + v.s0, 0, out + 20);
}
