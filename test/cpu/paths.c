/* Kernels that take the rarer paths through the CPU's code generator. */
#include "device.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <xmmintrin.h>

enum { PAGE = 4096 };

static void load(const char *name) {
    load_kernel_from("kernels/cpu_paths.spv", name);
}

/* Memory with nothing readable after it. It is never freed. */
static void *before_a_hole(size_t size) {
    size_t length = (size + PAGE - 1) / PAGE * PAGE;
    char *start =
        mmap(NULL, length + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(start != MAP_FAILED && mprotect(start, length, PROT_READ | PROT_WRITE) == 0);
    return start + length - size;
}

static void take_turns(uint32_t groups, bool cooperative) {
    uint32_t *turn = allocate(sizeof *turn), *out = allocate(groups * sizeof *out);
    load("take_turns");
    SET(0, turn), SET(1, out);
    run_grid(&(grid){{150, 1, 1}, {groups, 1, 1}, .cooperative = cooperative});
    for (uint32_t i = 0; i < groups; i++) assert_int_equal(out[i], 150 * 149 / 2 + groups - 1 - i);
}

static void cooperative_groups_run_while_one_spins(void **state) {
    (void)state;
    take_turns(200, true);
}

static void a_few_groups_do_so_in_any_launch(void **state) {
    (void)state;
    take_turns(20, false);
}

static void the_grid_barrier_holds_every_group(void **state) {
    (void)state;
    enum { ITEMS = 37 * 100 };
    uint32_t *cells = allocate(ITEMS * sizeof *cells);
    for (uint32_t i = 0; i < ITEMS; i++) cells[i] = i;
    load("rotate_grid");
    SET(0, cells), SET(1, 9);
    run_grid(&(grid){{100, 1, 1}, {37, 1, 1}, .cooperative = true});
    for (uint32_t i = 0; i < ITEMS; i++) assert_int_equal(cells[i], (i + 9 * 101) % ITEMS);
}

static void every_work_item_gets_a_lock(void **state) {
    (void)state;
    uint32_t *lock = allocate(sizeof *lock), *count = allocate(sizeof *count);
    load("count_under_lock");
    SET(0, lock), SET(1, count);
    run(40, 64);
    assert_int_equal(*count, 40 * 64);
}

static void private_arrays_can_exceed_the_stack(void **state) {
    (void)state;
    uint32_t *out = allocate(40 * sizeof *out);
    load("sum_private_array");
    SET(0, out), SET(1, 1 << 16);
    run(2, 20);
    for (uint32_t i = 0; i < 40; i++) assert_int_equal(out[i], (28 << 17) + 8 * i);
}

static void a_large_output_is_whole_at_any_alignment(void **state) {
    (void)state;
    enum { COUNT = 3 * 4000001 };
    uint32_t *memory = allocate((COUNT + 2) * sizeof *memory);
    load("number");
    for (uint32_t *out = memory; out < memory + 2; out++) {
        SET(0, out);
        run(COUNT / 3, 3);
        uint32_t right = 0;
        while (right < COUNT && out[right] == right) right++;
        assert_int_equal(right, COUNT);
        assert_int_equal(out[COUNT], 0);
    }
}

static void records_keep_their_other_fields_and_their_bounds(void **state) {
    (void)state;
    enum { COUNT = 101 };
    float (*records)[3] = before_a_hole(COUNT * sizeof *records),
          (*in)[4] = before_a_hole(COUNT * sizeof *in);
    for (int i = 0; i < COUNT; i++)
        records[i][0] = i, records[i][1] = -i, records[i][2] = 2 * i, in[i][0] = 1,
        in[i][3] = i % 5;
    load("update_records");
    SET(0, records), SET(1, in), SET(2, COUNT);
    run(2, 64);
    for (int i = 0; i < COUNT; i++)
        assert_true(records[i][0] == 2 * i + 1 && records[i][1] == -i &&
                    records[i][2] == i + (2 * i + 1) * (i % 5));
}

static void wide_accesses_stay_in_their_pages(void **state) {
    (void)state;
    enum { COUNT = 1024 + 72 };
    uint32_t *in = before_a_hole(COUNT * sizeof *in), *out = before_a_hole(COUNT * sizeof *out);
    for (uint32_t i = 0; i < COUNT; i++) in[i] = i;
    load("swap_neighbours");
    for (uint32_t flip = 0; flip < 8; flip++) {
        SET(0, in), SET(1, out), SET(2, COUNT), SET(3, flip);
        run(20, 64);
        for (uint32_t i = 0; i < COUNT; i++) assert_int_equal(out[COUNT - 1 - i], i ^ flip);
    }
}

static void an_index_can_wrap_between_neighbours(void **state) {
    (void)state;
    uint8_t *ring = before_a_hole(1ULL << 32);
    load("fill_ring");
    SET(0, ring), SET(1, -70U);
    run(2, 64);
    for (uint32_t i = 0; i < 128; i++) assert_int_equal(ring[i - 70], i + 1);
}

static void idle_lanes_may_overflow(void **state) {
    (void)state;
    int64_t *out = allocate(64 * sizeof *out);
    load("widen");
    SET(0, out), SET(1, INT32_MIN), SET(2, 5);
    run(1, 64);
    for (int i = 5; i < 64; i++) assert_int_equal(out[i], (int64_t)INT32_MIN + i - 5);
}

static uint64_t random_bits(void) {
    uint64_t bits = lrand48() % 4 ? (uint64_t)mrand48() << 32 ^ (uint64_t)mrand48() : UINT64_MAX;
    return bits >> lrand48() % 64;
}

static void division_is_exact_at_every_magnitude(void **state) {
    (void)state;
    enum { COUNT = 1 << 16 };
    uint64_t *a = allocate(COUNT * sizeof *a), *b = allocate(COUNT * sizeof *b),
             (*out)[4] = allocate(COUNT * sizeof *out);
    for (size_t i = 0; i < COUNT; i++) {
        while (b[i] + 1 < 2) b[i] = random_bits();
        a[i] = i % 2 ? random_bits() : random_bits() / b[i] * b[i] - i % 3;
    }
    load("divide");
    SET(0, a), SET(1, b), SET(2, out);
    run(COUNT / 64, 64);
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t expected[] = {a[i] / b[i], (int64_t)a[i] % (int64_t)b[i],
                               (int64_t)a[i] / (int64_t)b[0],
                               (uint32_t)a[i] / ((uint32_t)b[i] | 1)};
        assert_memory_equal(out[i], expected, sizeof expected);
    }
}

static void the_callers_float_mode_is_neither_used_nor_changed(void **state) {
    (void)state;
    float *x = allocate(sizeof *x);
    *x = 0x1p-126F;
    load("halve");
    SET(0, x);
    unsigned mode = _mm_getcsr();
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    run(1, 1);
    unsigned after = _MM_GET_FLUSH_ZERO_MODE();
    _mm_setcsr(mode);
    assert_int_equal(after, _MM_FLUSH_ZERO_ON);
    assert_true(*x == 0x1p-127F);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cooperative_groups_run_while_one_spins),
        cmocka_unit_test(a_few_groups_do_so_in_any_launch),
        cmocka_unit_test(the_grid_barrier_holds_every_group),
        cmocka_unit_test(every_work_item_gets_a_lock),
        cmocka_unit_test(private_arrays_can_exceed_the_stack),
        cmocka_unit_test(a_large_output_is_whole_at_any_alignment),
        cmocka_unit_test(records_keep_their_other_fields_and_their_bounds),
        cmocka_unit_test(wide_accesses_stay_in_their_pages),
        cmocka_unit_test(an_index_can_wrap_between_neighbours),
        cmocka_unit_test(idle_lanes_may_overflow),
        cmocka_unit_test(division_is_exact_at_every_magnitude),
        cmocka_unit_test(the_callers_float_mode_is_neither_used_nor_changed),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
