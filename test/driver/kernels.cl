kernel void add(global uint *values, uint amount) {
    values[get_global_id(0)] += amount;
}

kernel void multiply(uint factor, ulong unused, global uint *values) {
    values[get_global_id(0)] *= factor + unused;
}

/* Counts each work-item at its place in a cube of side 16, offset included. */
kernel void visit(global uint *cube) {
    cube[get_global_id(0) + 16 * get_global_id(1) + 256 * get_global_id(2)] += get_local_size(0);
}

/* Says that it has started, and runs until the host opens the gate. */
kernel void wait_at_gate(volatile global uint *gate) {
    gate[1] = 1;
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst,
                           memory_scope_all_svm_devices);
    while (!gate[0]) continue;
}

kernel void reverse(global uint *values, local uint *first, local uint *second) {
    size_t id = get_local_id(0), other = get_local_size(0) - 1 - id;
    first[id] = values[id];
    second[id] = 1000;
    barrier(CLK_LOCAL_MEM_FENCE);
    values[id] = first[other] + second[other];
}

__attribute__((reqd_work_group_size(4, 2, 1))) kernel void shaped(global uint *values) {
    values[get_global_id(0) + 4 * get_global_id(1)] = get_local_size(0);
}

__attribute__((overloadable, convergent)) void __spirv_ControlBarrier(int execution, int memory,
                                                                      int semantics);

kernel void meet(global uint *values) {
    enum { DEVICE = 1, ORDERED_GLOBAL_MEMORY = 0x210 };
    atomic_inc(values);
    __spirv_ControlBarrier(DEVICE, DEVICE, ORDERED_GLOBAL_MEMORY);
    values[1 + get_group_id(0)] = values[0];
}

kernel void halve(global float *value) {
    *value *= 0.5f;
}

kernel void say(uint number) {
    printf("said %u\n", number);
}

void __devicelib_assert_fail(const char *expression, const char *file, int line,
                             const char *function, ulong global0, ulong global1, ulong global2,
                             ulong local0, ulong local1, ulong local2);

global char word[] = "holds";

kernel void require(uint condition) {
    if (!condition) __devicelib_assert_fail(word, word, 1, word, 0, 0, 0, 0, 0, 0);
}

global uint counter = 5;

kernel void count(global uint *out) {
    *out = ++counter;
}

typedef struct holder {
    global uint *values;
} holder;

kernel void write_through(holder held) {
    held.values[0] = 7;
}
