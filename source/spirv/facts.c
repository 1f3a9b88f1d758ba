#include "spirv/facts.h"

#include <stdlib.h>
#include <string.h>

static int compare_kernels(const void *a, const void *b) {
    return strcmp(((const zest_kernel_facts *)a)->name, ((const zest_kernel_facts *)b)->name);
}

void zest_kernel_set_sort(zest_kernel_set *set) {
    if (set->count) qsort(set->items, set->count, sizeof *set->items, compare_kernels);
}

zest_kernel_facts *zest_kernel_set_find(const zest_kernel_set *set, const char *name) {
    zest_kernel_facts key = {.name = (char *)name};
    return set->count ? bsearch(&key, set->items, set->count, sizeof key, compare_kernels) : NULL;
}

void zest_kernel_set_finish(zest_kernel_set *set) {
    zest_array_each (kernel, set) {
        free(kernel->name);
        free(kernel->parameters);
        free(kernel->refusal);
    }
    free(set->items);
    *set = (zest_kernel_set){0};
}
