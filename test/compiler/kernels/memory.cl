#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

/* Passes values round the work-group `rounds` times, through a variable and two arguments. */
kernel void rotate_values(global int *values, uint rounds, local char *restrict bytes,
                          local long *restrict longs) {
    local int ints[128];
    local uint offset;
    size_t id = get_local_id(0), size = get_local_size(0);
    int value = values[get_global_id(0)], history[4] = {0};
    for (uint round = 0; round < rounds + get_group_id(0); round++) {
        if (id == size - 1) offset = round + 1;
        ints[id] = value;
        bytes[id] = (char)id;
        longs[id] = -value;
        barrier(CLK_LOCAL_MEM_FENCE);
        size_t source = (id + offset) % size;
        value = 2 * ints[source] + (int)longs[source] + bytes[source] - source;
        history[(id + round) % 4]++;
        work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    }
    values[get_global_id(0)] = value + history[0] + history[1] + history[2] + history[3];
}

static __attribute__((noinline)) int locate(int *pointer) {
    *pointer += 10;
    return !!to_global(pointer) + 2 * !!to_local(pointer) + 4 * !!to_private(pointer);
}

kernel void generic_pointers(global int *out) {
    local int shared[64];
    size_t id = get_local_id(0);
    int own = 300;
    shared[id] = 200;
    out[2 * id] = 100;
    int *pointer = id % 3 == 0   ? (int *)&out[2 * id]
                   : id % 3 == 1 ? (int *)&shared[id]
                                 : (int *)&own;
    int place = locate(pointer);
    out[2 * id + 1] = place + *pointer;
}

kernel void copies(global const int2 *in, global int2 *out, uint count) {
    local int2 whole[100], every_third[100];
    event_t events[] = {async_work_group_copy(whole, in, count, 0),
                        async_work_group_strided_copy(every_third, in, count, 3, 0)};
    prefetch(in, count);
    wait_group_events(2, events);
    for (size_t i = get_local_linear_id(); i < count; i += get_local_size(0) * get_local_size(1))
        whole[i] += every_third[count - 1 - i];
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t stored = async_work_group_strided_copy(out, whole, count, 2, 0);
    wait_group_events(1, &stored);
}

#define RELAXED memory_order_relaxed, memory_scope_device
#define UPDATE(type, cells, value)                                                                 \
    atomic_fetch_add(cells + 0, value);                                                            \
    atomic_fetch_sub_explicit(cells + 1, value, RELAXED);                                          \
    atomic_fetch_min_explicit(cells + 2, value, RELAXED);                                          \
    atomic_fetch_max_explicit(cells + 3, value, memory_order_release);                             \
    atomic_fetch_or_explicit(cells + 4, (type)1 << (value & 15), memory_order_acquire);            \
    atomic_fetch_xor_explicit(cells + 5, value, memory_order_acq_rel);                             \
    atomic_fetch_and_explicit(cells + 6, ~((type)1 << (value & 15)), RELAXED);                     \
    atomic_fetch_add_explicit(cells + 7, atomic_exchange(cells + 8, value), RELAXED);              \
    for (type seen = atomic_load(cells + 9);                                                       \
         !atomic_compare_exchange_weak(cells + 9, &seen, seen + value);)

/* The cells of global memory take every value, and those of local memory the first group's. */
#define ATOMICS(type)                                                                              \
    kernel void atomics_##type(global const long *values, global atomic_##type *cells) {           \
        local atomic_##type copies[10];                                                            \
        type value = values[get_global_id(0)];                                                     \
        size_t id = get_local_id(0);                                                               \
        if (id < 10) atomic_store(copies + id, id == 6 ? -1 : 0);                                  \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        if (value % 5) {                                                                           \
            UPDATE(type, cells, value);                                                            \
            UPDATE(type, copies, value);                                                           \
        }                                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        if (id < 10 && !get_group_id(0)) atomic_store(cells + 10 + id, atomic_load(copies + id));  \
    }
ATOMICS(int)
ATOMICS(uint)
ATOMICS(long)
ATOMICS(ulong)

kernel void tickets(global int *counters, global atomic_flag *flags, global int *holders) {
    size_t id = get_global_id(0);
    holders[atomic_inc(counters)]++;
    atomic_dec(counters + 1);
    if (atomic_cmpxchg(counters + 2, 0, id + 1) == 0) atomic_add(counters + 3, 1);
    if (!atomic_flag_test_and_set(flags + id % 7)) atomic_add(counters + 4, 1);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
    atomic_flag_clear(flags + 7);
}
