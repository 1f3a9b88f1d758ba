/* Kernels that use each cluster function, beside one that uses none. */
uint __zest_cluster_size(uint axis);
__attribute__((convergent)) void __zest_cluster_barrier(void);
void *__zest_cluster_map(void *local_memory, uint rank);
uint __zest_cluster_rank_of(void *memory);

kernel void plain(global uint *out) {
    out[get_global_id(0)] = 7;
}

kernel void shape(global uint *out) {
    for (uint axis = 0; axis < 3; axis++) out[axis] = __zest_cluster_size(axis);
}

static size_t linear(size_t x, size_t y, size_t z, size_t width, size_t height) {
    return x + width * (y + height * z);
}

/* The linear id of the work-group that is one step further along every axis of the cluster. */
static size_t neighbour(void) {
    size_t id[3];
    for (uint axis = 0; axis < 3; axis++) {
        size_t size = __zest_cluster_size(axis), own = get_group_id(axis);
        id[axis] = own - own % size + (own + 1) % size;
    }
    return linear(id[0], id[1], id[2], get_num_groups(0), get_num_groups(1));
}

__attribute__((noinline, convergent)) static void meet(void) {
    __zest_cluster_barrier();
}

/* Each work-item takes its neighbour's value again and again, more often in later clusters. */
kernel void pass_around(global uint *values, uint rounds) {
    size_t group = linear(get_group_id(0), get_group_id(1), get_group_id(2), get_num_groups(0),
                          get_num_groups(1));
    size_t items = get_local_size(0), lane = get_local_id(0);
    rounds += get_group_id(0) / __zest_cluster_size(0);
    for (uint round = 0; round < rounds; round++) {
        uint theirs = values[neighbour() * items + lane];
        meet();
        values[group * items + lane] = theirs + 1;
        meet();
    }
}

kernel void map(global uint *out) {
    local uint mine;
    mine = get_group_id(0);
    __zest_cluster_barrier();
    uint *theirs = __zest_cluster_map(&mine, 0);
    out[get_group_id(0)] = *theirs + __zest_cluster_rank_of(theirs);
    __zest_cluster_barrier();
}
