/* Compiled with -DREAL=type and -DUNSIGNED=the integer of its size. */
#include "math_functions.h"
#include "shape.h"

typedef SHAPED(REAL) T;
#define AS_UNSIGNED SHAPED(JOIN(as_, UNSIGNED))

#define KERNEL(name, call, ...)                                                                    \
    kernel void test_##name(global REAL *xs, global REAL *ys, global REAL *zs, global int *ns,     \
                            global REAL *results, global REAL *reals, global int *integers) {      \
        T x = GET(xs), y = GET(ys), z = GET(zs), real = 0;                                         \
        SHAPED(int) n = GET(ns), integer = 0;                                                      \
        PUT(results, call);                                                                        \
        PUT(reals, real);                                                                          \
        PUT(integers, integer);                                                                    \
    }

MATH_FUNCTIONS(KERNEL)
#ifdef FAST
FAST_FUNCTIONS(KERNEL)
#endif

kernel void geometry(global JOIN(REAL, 4) * vectors, global REAL *results) {
    JOIN(REAL, 3) a = vectors[2 * get_global_id(0)].xyz, b = vectors[2 * get_global_id(0) + 1].xyz;
    results += 16 * get_global_id(0);
    vstore3(cross(a, b), 0, results);
    vstore3(normalize(a), 1, results);
    results[6] = length(a);
    results[7] = distance(a, b);
    results[8] = dot(a, b);
#ifdef FAST
    vstore3(fast_normalize(a), 3, results);
    results[12] = fast_length(a);
    results[13] = fast_distance(a, b);
#endif
}
