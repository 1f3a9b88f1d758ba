/* Two kernels in plain C. Build them with: cc -O2 -shared -fPIC c_kernel_library.c -o kernels.so */
#include <zest/c_kernel.h>

static void saxpy(const zest_work_group_t *group, float a, const float *x, float *y) {
    for (size_t i = group->first[0]; i < group->first[0] + group->size[0]; i++) y[i] += a * x[i];
}

/* One call has the whole work-group, so a reduction needs no barrier. */
static void sum_groups(const zest_work_group_t *group, const float *values, double *sums) {
    double sum = 0;
    for (size_t i = 0; i < group->size[0]; i++) sum += values[group->first[0] + i];
    sums[group->id[0]] = sum;
}

ZEST_C_KERNELS(ZEST_C_KERNEL(saxpy, "fpp"), ZEST_C_KERNEL(sum_groups, "pp"));
