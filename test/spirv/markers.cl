/* Named sub-group sizes as <zest/sycl.hpp> asks for them. Each kernel stores its size. */
#pragma OPENCL EXTENSION cl_khr_subgroups : enable

__attribute__((noinline, optnone)) void __zest_primary_sub_group_size(void) {}
__attribute__((noinline, optnone)) void __zest_automatic_sub_group_size(void) {}

__attribute__((noinline)) void deep(void) {
    __zest_primary_sub_group_size();
}

kernel void primary(global uint *out) {
    deep();
    *out = get_max_sub_group_size();
}

kernel void automatic(global uint *out) {
    __zest_automatic_sub_group_size();
    *out = get_max_sub_group_size();
}

kernel void contradictory(global uint *out) {
    __zest_automatic_sub_group_size();
    deep();
    *out = get_max_sub_group_size();
}
