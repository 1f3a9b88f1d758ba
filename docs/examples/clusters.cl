uint __zest_cluster_size(uint axis);
__attribute__((convergent)) void __zest_cluster_barrier(void);
void *__zest_cluster_map(void *local_memory, uint rank);

/* Each work-group reads a value from the local memory of the next one in its cluster. */
kernel void rotate_values(global uint *out) {
    local uint mine;
    uint group = get_group_id(0), size = __zest_cluster_size(0);
    if (get_local_id(0) == 0) mine = 10 * group;
    __zest_cluster_barrier();
    uint *next = __zest_cluster_map(&mine, (group + 1) % size);
    if (get_local_id(0) == 0) out[group] = *next;
    __zest_cluster_barrier();
}
