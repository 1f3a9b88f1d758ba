/* The kernels of the suites on queues, launches and graphs. */
uint __zest_cluster_size(uint axis);
__attribute__((convergent)) void __zest_cluster_barrier(void);
__attribute__((overloadable, convergent)) void __spirv_ControlBarrier(int, int, int);

static size_t place(void) {
    return get_global_id(0) + 16 * get_global_id(1) + 64 * get_global_id(2);
}

/* The result depends on the order of launches. */
kernel void mix_in(global uint *words, uint value) {
    words[get_global_id(0)] = words[get_global_id(0)] * 31 + value;
}

kernel void publish(volatile global uint *word, uint value) {
    *word = value;
}

/* These two depend on the launch's whole shape too, within 16 x 4 x 4. */
kernel void stir(global uint *words, uint value) {
    words[place()] = words[place()] * 31 + value + get_local_size(0) + 7 * get_local_size(1);
}

typedef struct {
    uint values[6];
} bundle;

kernel void blend(global uint *words, bundle given, local uint *scratch) {
    uint own = get_local_linear_id(),
         size = get_local_size(0) * get_local_size(1) * get_local_size(2);
    scratch[own] = words[place()];
    barrier(CLK_LOCAL_MEM_FENCE);
    words[place()] = scratch[(own + 1) % size] * 17 + given.values[own % 6];
}

/* Raises flags[mine], and then waits for flags[other], though not for ever. */
kernel void meet(volatile global uint *flags, uint mine, uint other) {
    flags[mine] = 1;
    for (ulong tries = 0; tries < 1UL << 36 && !flags[other]; tries++) {
    }
    flags[mine] = 1 + flags[other];
}

static void report_shape(global uint *out) {
    if (get_global_linear_id() != 0) return;
    for (uint axis = 0; axis < 3; axis++) {
        out[axis] = get_local_size(axis);
        out[3 + axis] = get_global_size(axis);
        out[6 + axis] = get_global_offset(axis);
    }
}

kernel void any_size(global uint *out) {
    report_shape(out);
}

__attribute__((reqd_work_group_size(8, 2, 1))) kernel void eight_by_two(global uint *out) {
    report_shape(out);
}

kernel void cluster_shape(global uint *out) {
    if (get_global_linear_id() == 0)
        for (uint axis = 0; axis < 3; axis++) out[axis] = __zest_cluster_size(axis);
}

/* In these two, each work-group reads what the next one wrote before the barrier. */
kernel void pass_in_cluster(volatile global uint *words) {
    uint group = get_group_id(0), size = __zest_cluster_size(0), first = group - group % size;
    if (get_local_id(0) == 0) words[group] = 10 * group;
    __zest_cluster_barrier();
    if (get_local_id(0) == 0) words[get_num_groups(0) + group] = words[first + (group + 1) % size];
}

kernel void pass_in_grid(volatile global uint *words) {
    uint group = get_group_id(0), count = get_num_groups(0);
    if (get_local_id(0) == 0) words[group] = 10 * group;
    __spirv_ControlBarrier(1, 1, 0x210);
    if (get_local_id(0) == 0) words[count + group] = words[(group + 1) % count];
}
