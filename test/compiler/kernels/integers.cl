#include "integer_functions.h"
#include "shape.h"

#define EVALUATE(call, reference)                                                                  \
    PUT(results, CONVERT(call));                                                                   \
    results += ITEM_COUNT;
#define CONVERT(value) SHAPED(convert_ulong)(value)

#define KERNEL(type)                                                                               \
    kernel void test_##type(global ulong *as, global ulong *bs, global ulong *cs,                  \
                            global ulong *results) {                                               \
        typedef SHAPED(type) T;                                                                    \
        T a = SHAPED(convert_##type)(GET(as)), b = SHAPED(convert_##type)(GET(bs));                \
        T c = SHAPED(convert_##type)(GET(cs)), n = b & (T)(8 * sizeof(type) - 1);                  \
        INTEGER_FUNCTIONS(EVALUATE)                                                                \
    }

KERNEL(char)
KERNEL(uchar)
KERNEL(short)
KERNEL(ushort)
KERNEL(int)
KERNEL(uint)
KERNEL(long)
KERNEL(ulong)

kernel void mixed_widths(global int *in, global long *out) {
    int a = in[0], b = in[1], c = in[2];
    out[0] = mul24(a, b);
    out[1] = mad24(a, b, c);
    out[2] = mad24((uint)b, (uint)b, (uint)c);
    out[3] = upsample(a, (uint)b);
    out[4] = upsample((uchar)a, (uchar)b);
    out[5] = any((int3)(b, c, a)) + 2 * all((int3)(a, a, b)) + 4 * all((int2)(a));
}
