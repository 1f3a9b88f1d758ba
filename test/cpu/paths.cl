void __attribute__((overloadable, convergent)) __spirv_ControlBarrier(int, int, int);
#define GRID_BARRIER() __spirv_ControlBarrier(1, 1, 0x208)

/* The turn passes from the last work-group to the first. */
kernel void take_turns(global atomic_uint *turn, global uint *out) {
    uint own = get_num_groups(0) - 1 - get_group_id(0);
    if (get_local_id(0) == 0)
        while (atomic_load(turn) != own) continue;
    uint sum = work_group_reduce_add((uint)get_local_id(0));
    if (get_local_id(0) == get_local_size(0) - 1)
        out[get_group_id(0)] = sum + atomic_fetch_add(turn, 1);
}

kernel void rotate_grid(global uint *cells, uint steps) {
    for (uint i = 0; i < steps; i++) {
        uint next = cells[(get_global_id(0) + 101) % get_global_size(0)];
        GRID_BARRIER();
        cells[get_global_id(0)] = next;
        GRID_BARRIER();
    }
}

kernel void count_under_lock(global atomic_uint *lock, global uint *count) {
    while (atomic_exchange(lock, 1)) continue;
    ++*count;
    atomic_store(lock, 0);
}

kernel void sum_private_array(global uint *out, uint step) {
    uint words[1 << 20], sum = 0;
    for (uint i = 0; i < 1 << 20; i += step) words[i] = i + get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < 1 << 20; i += 2 * step) sum += words[i];
    out[get_global_id(0)] = sum;
}

kernel void number(global uint *out) {
    out[get_global_id(0)] = get_global_id(0);
}

typedef struct record {
    float x;
    uint kept;
    float y;
} record;

kernel void update_records(global record *records, global const float4 *in, uint count) {
    size_t i = get_global_id(0);
    if (i >= count) return;
    float x = records[i].x;
    records[i].x = records[i].y + in[i].x;
    records[i].y = x + records[i].x * in[i].w;
}

kernel void swap_neighbours(global const uint *in, global uint *out, uint count, uint flip) {
    uint i = get_global_id(0);
    if (i < count) out[count - 1 - i] = in[i ^ flip];
}

kernel void fill_ring(global uchar *ring, uint start) {
    uint place = start + get_global_id(0);
    ring[place] = get_global_id(0) + 1;
}

kernel void widen(global long *out, int start, int first) {
    int i = get_global_id(0);
    if (i >= first) out[i] = (i - first) + start;
}

kernel void divide(global const ulong *a, global const ulong *b, global ulong4 *out) {
    size_t i = get_global_id(0);
    out[i] = (ulong4)(a[i] / b[i], (long)a[i] % (long)b[i], (long)a[i] / (long)b[0],
                      (uint)a[i] / ((uint)b[i] | 1));
}

kernel void halve(global float *x) {
    x[get_global_id(0)] /= 2;
}
