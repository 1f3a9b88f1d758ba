uint __zest_cluster_size(uint axis);

kernel void cluster_width(global uint *values) {
    values[get_global_id(0)] = __zest_cluster_size(0);
}
