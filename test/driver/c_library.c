/* A shared object of C kernels. With a macro defined, it is a faulty one. */
#include <zest/c_kernel.h>

#ifdef FUTURE_VERSION
#undef ZEST_C_KERNEL_VERSION
#define ZEST_C_KERNEL_VERSION 1000
#endif

static void visit(const zest_work_group_t *group, uint32_t *cube) {
    for (size_t z = group->first[2]; z < group->first[2] + group->size[2]; z++)
        for (size_t y = group->first[1]; y < group->first[1] + group->size[1]; y++)
            for (size_t x = group->first[0]; x < group->first[0] + group->size[0]; x++)
                cube[x + 16 * y + 256 * z] += group->size[0];
}

static void sum(const zest_work_group_t *group, int8_t c, int16_t s, int32_t i, int64_t l,
                uint8_t uc, uint16_t us, uint32_t ui, uint64_t ul, float f, double d,
                double *scratch, double *out) {
    double terms[] = {c, s, i, (double)l, uc, us, ui, (double)ul, f, d};
    *scratch = (double)group->id[0];
    for (size_t term = 0; term < sizeof terms / sizeof *terms; term++) *scratch += terms[term];
    out[group->id[0]] = *scratch;
}

#ifdef BAD_SIGNATURE
ZEST_C_KERNELS(ZEST_C_KERNEL(visit, "p"), ZEST_C_KERNEL(sum, "x"));
#else
ZEST_C_KERNELS(ZEST_C_KERNEL(visit, "p"), ZEST_C_KERNEL(sum, "csilCSILfdmp"));
#endif
