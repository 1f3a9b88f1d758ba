#pragma OPENCL EXTENSION cl_khr_subgroups : enable

__attribute__((noinline, optnone)) void __zest_primary_sub_group_size(void) {}

/* Counts the work-items of each sub-group. */
kernel void count(global uint *out) {
    __zest_primary_sub_group_size();
    out[get_global_id(0)] = sub_group_reduce_add(1u);
}
