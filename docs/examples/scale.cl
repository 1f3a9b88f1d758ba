/* The kernels of the examples on queues, work-group sizes and graphs. */
kernel void scale(global int *values, int factor) {
    values[get_global_linear_id()] *= factor;
}

__attribute__((reqd_work_group_size(8, 2, 1))) kernel void number_tiles(global int *values) {
    values[get_global_linear_id()] = get_group_id(1) * get_num_groups(0) + get_group_id(0);
}
