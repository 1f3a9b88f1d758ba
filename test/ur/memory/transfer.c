/* Copies and fills of every shape, on queues and in graphs, against the same done on the host. */
#include "support.h"

#include <sys/mman.h>

enum { SIZE = 1 << 19 };

/* A buffer and device memory of SIZE bytes, and what each should hold. */
typedef struct model {
    ur_mem_handle_t buffer;
    char *memory;
    char in_buffer[SIZE], in_memory[SIZE], noise[SIZE], seen[SIZE];
} model;

static model *start_model(uint64_t *seed) {
    model *m = malloc(sizeof *m);
    assert_non_null(m);
    scramble(seed, m->noise, SIZE);
    scramble(seed, m->in_buffer, SIZE);
    scramble(seed, m->in_memory, SIZE);
    ur_buffer_properties_t properties = {UR_STRUCTURE_TYPE_BUFFER_PROPERTIES, NULL, m->in_buffer};
    OK(urMemBufferCreate(the.context, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, SIZE, &properties,
                         &m->buffer));
    OK(urUSMDeviceAlloc(the.context, the.device, NULL, NULL, SIZE, (void **)&m->memory));
    OK(urUSMContextMemcpyExp(the.context, m->memory, m->in_memory, SIZE));
    return m;
}

static void check_model(model *m) {
    OK(urEnqueueMemBufferRead(the_queue, m->buffer, true, 0, SIZE, m->seen, 0, NULL, NULL));
    EXPECT_BYTES(m->seen, m->in_buffer, SIZE);
    OK(urEnqueueUSMMemcpy(the_queue, true, m->seen, m->memory, SIZE, 0, NULL, NULL));
    EXPECT_BYTES(m->seen, m->in_memory, SIZE);
}

static void finish_model(model *m) {
    check_model(m);
    OK(urMemRelease(m->buffer));
    OK(urUSMFree(the.context, m->memory));
    free(m);
}

static ur_exp_command_buffer_handle_t start_graph(void) {
    ur_exp_command_buffer_desc_t desc = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC};
    ur_exp_command_buffer_handle_t graph;
    OK(urCommandBufferCreateExp(the.context, the.device, &desc, &graph));
    return graph;
}

static void run_once(ur_exp_command_buffer_handle_t graph) {
    OK(urCommandBufferFinalizeExp(graph));
    OK(urEnqueueCommandBufferExp(the_queue, graph, 0, NULL, NULL));
    OK(urCommandBufferReleaseExp(graph));
}

#define NO_LINKS 0, NULL, 0, NULL, NULL, NULL, NULL

static size_t random_pattern(uint64_t *seed, char *pattern, size_t most) {
    size_t size =
        below(seed, 2) ? (size_t)1 << below(seed, 11) : 1 + below(seed, most >> below(seed, 16));
    scramble(seed, pattern, size);
    for (size_t i = 2, repeats = !below(seed, 4); repeats && i < size; i++)
        pattern[i] = pattern[i % 2];
    return size;
}

static void fills_take_any_pattern(UNUSED) {
    uint64_t seed = 2;
    model *m = start_model(&seed);
    static char pattern[100000];
    for (int round = 0; round < 200; round++) {
        size_t pattern_size = random_pattern(&seed, pattern, sizeof pattern);
        size_t size =
            pattern_size * (1 + below(&seed, 1 + ((SIZE / pattern_size - 1) >> below(&seed, 8))));
        size_t offset = below(&seed, SIZE - size + 1);
        for (size_t i = 0; i < size; i++)
            m->in_buffer[offset + i] = m->in_memory[offset + i] = pattern[i % pattern_size];
        if (round % 2) {
            OK(urEnqueueUSMFill(the_queue, m->memory + offset, pattern_size, pattern, size, 0, NULL,
                                NULL));
            OK(urEnqueueMemBufferFill(the_queue, m->buffer, pattern, pattern_size, offset, size, 0,
                                      NULL, NULL));
            memset(pattern, 0, pattern_size);
        } else {
            ur_exp_command_buffer_handle_t graph = start_graph();
            OK(urCommandBufferAppendUSMFillExp(graph, m->memory + offset, pattern, pattern_size,
                                               size, NO_LINKS));
            OK(urCommandBufferAppendMemBufferFillExp(graph, m->buffer, pattern, pattern_size,
                                                     offset, size, NO_LINKS));
            memset(pattern, 0, pattern_size);
            run_once(graph);
        }
        check_model(m);
    }
    finish_model(m);
}

static void row_fills_carry_the_pattern_on_and_spare_the_gaps(UNUSED) {
    uint64_t seed = 3;
    model *m = start_model(&seed);
    for (int round = 0; round < 150; round++) {
        char pattern[64];
        size_t pattern_size = (size_t)1 << below(&seed, 7);
        size_t width = 1 + below(&seed, (size_t)1 << below(&seed, 18)), height = pattern_size;
        if (width * height > SIZE / 4 || below(&seed, 2)) {
            width += -width % pattern_size;
            height = 1;
        }
        size_t pitch = width + below(&seed, 100);
        height *= 1 + below(&seed, SIZE / (pitch * height));
        scramble(&seed, pattern, pattern_size);
        for (size_t i = 0; i < width * height; i++)
            m->in_memory[i / width * pitch + i % width] = pattern[i % pattern_size];
        OK(urEnqueueUSMFill2D(the_queue, m->memory, pitch, pattern_size, pattern, width, height, 0,
                              NULL, NULL));
        check_model(m);
    }
    finish_model(m);
}

typedef struct side {
    ur_rect_offset_t origin;
    size_t row, slice;
} side;

static side random_side(uint64_t *seed, ur_rect_region_t region) {
    side s = {{below(seed, 9), below(seed, 4), below(seed, 3)},
              region.width + below(seed, 2) * below(seed, 20)};
    s.slice = s.row * (region.height + below(seed, 2) * below(seed, 5));
    return s;
}

static size_t at(side s, size_t x, size_t y, size_t z) {
    return s.origin.x + x + (s.origin.y + y) * s.row + (s.origin.z + z) * s.slice;
}

static void copy_on_host(char *to, side target, const char *from, side source,
                         ur_rect_region_t region) {
    for (size_t z = 0; z < region.depth; z++)
        for (size_t y = 0; y < region.height; y++)
            memcpy(to + at(target, 0, y, z), from + at(source, 0, y, z), region.width);
}

/* The arguments that describe two sides, in the API's order. */
#define BOXES(first, second)                                                                       \
    (first).origin, (second).origin, region, (first).row, (first).slice, (second).row,             \
        (second).slice

static void rectangles_match_the_host(UNUSED) {
    uint64_t seed = 4;
    model *m = start_model(&seed);
    ur_mem_handle_t upper;
    ur_buffer_region_t half = {UR_STRUCTURE_TYPE_BUFFER_REGION, NULL, SIZE / 2, SIZE / 2};
    OK(urMemBufferPartition(m->buffer, 0, UR_BUFFER_CREATE_TYPE_REGION, &half, &upper));
    for (int round = 0; round < 200; round++) {
        ur_rect_region_t region = {1 + below(&seed, 200), 1 + below(&seed, 20),
                                   1 + below(&seed, 6)};
        side a = random_side(&seed, region), b = random_side(&seed, region),
             c = random_side(&seed, region);
        copy_on_host(m->in_buffer, b, m->noise, a, region);
        copy_on_host(m->in_buffer + SIZE / 2, c, m->in_buffer, b, region);
        copy_on_host(m->in_memory, a, m->in_buffer + SIZE / 2, c, region);
        if (round % 2) {
            OK(urEnqueueMemBufferWriteRect(the_queue, m->buffer, false, BOXES(b, a), m->noise, 0,
                                           NULL, NULL));
            OK(urEnqueueMemBufferCopyRect(the_queue, m->buffer, upper, BOXES(b, c), 0, NULL, NULL));
            OK(urEnqueueMemBufferReadRect(the_queue, upper, false, BOXES(c, a), m->memory, 0, NULL,
                                          NULL));
        } else {
            ur_exp_command_buffer_handle_t graph = start_graph();
            ur_exp_command_buffer_sync_point_t written, copied;
            OK(urCommandBufferAppendMemBufferWriteRectExp(graph, m->buffer, BOXES(b, a), m->noise,
                                                          0, NULL, 0, NULL, &written, NULL, NULL));
            OK(urCommandBufferAppendMemBufferCopyRectExp(graph, m->buffer, upper, BOXES(b, c), 1,
                                                         &written, 0, NULL, &copied, NULL, NULL));
            OK(urCommandBufferAppendMemBufferReadRectExp(graph, upper, BOXES(c, a), m->memory, 1,
                                                         &copied, 0, NULL, NULL, NULL, NULL));
            run_once(graph);
        }
        region.depth = 1;
        copy_on_host(m->in_memory + SIZE / 2, b, m->noise, c, region);
        OK(urEnqueueUSMMemcpy2D(the_queue, false, m->memory + SIZE / 2 + at(b, 0, 0, 0), b.row,
                                m->noise + at(c, 0, 0, 0), c.row, region.width, region.height, 0,
                                NULL, NULL));
        check_model(m);
    }
    OK(urMemRelease(upper));
    finish_model(m);
}

static void rows_may_lie_more_than_four_gibibytes_apart(UNUSED) {
    size_t pitch = ((size_t)1 << 32) + 64, size = pitch + 64;
    char *sparse = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
         *rows;
    assert_true(sparse != MAP_FAILED);
    OK(urUSMHostAlloc(the.context, NULL, NULL, 8, (void **)&rows));
    memcpy(rows, "one\0two", 8);
    OK(urEnqueueUSMMemcpy2D(the_queue, true, sparse, pitch, rows, 4, 4, 2, 0, NULL, NULL));
    EXPECT_RESULT(strcmp(sparse, "one"), 0);
    EXPECT_RESULT(strcmp(sparse + pitch, "two"), 0);
    EXPECT_RESULT(strcmp(sparse + 64, ""), 0);
    OK(urUSMFree(the.context, rows));
    munmap(sparse, size);
}

static void a_command_outside_its_memory_is_refused_and_changes_nothing(UNUSED) {
    uint64_t seed = 5;
    model *m = start_model(&seed);
    ur_rect_offset_t zero = {0}, wraps = {0, (size_t)1 << 60, 0};
    ur_rect_region_t region = {16, 2, 1};
    ur_result_t results[] = {
        urEnqueueMemBufferWrite(the_queue, m->buffer, true, SIZE - 1, 2, m->noise, 0, NULL, NULL),
        urEnqueueMemBufferWrite(the_queue, m->buffer, true, SIZE_MAX, 2, m->noise, 0, NULL, NULL),
        urEnqueueMemBufferWriteRect(the_queue, m->buffer, true, wraps, zero, region, 16, 32, 16, 32,
                                    m->noise, 0, NULL, NULL),
        urEnqueueMemBufferWriteRect(the_queue, m->buffer, true, zero, zero, region, 8, 32, 16, 32,
                                    m->noise, 0, NULL, NULL),
        urEnqueueMemBufferFill(the_queue, m->buffer, "ab", 2, SIZE - 2, 4, 0, NULL, NULL),
        urEnqueueUSMFill(the_queue, m->memory, 3, "abc", 100, 0, NULL, NULL),
        urEnqueueUSMFill(the_queue, m->memory, 0, "", 100, 0, NULL, NULL),
        urEnqueueUSMMemcpy2D(the_queue, true, m->memory, 8, m->noise, 16, 16, 2, 0, NULL, NULL),
        urEnqueueUSMPrefetch(the_queue, m->memory, SIZE + 1, UR_USM_MIGRATION_FLAG_DEFAULT, 0, NULL,
                             NULL)};
    for (size_t i = 0; i < ZEST_COUNT(results); i++)
        assert_int_equal(results[i], UR_RESULT_ERROR_INVALID_SIZE);
    finish_model(m);
}

static void empty_copies_and_hints_still_wait(UNUSED) {
    NEEDS(the.executes);
    char *shared;
    OK(urUSMSharedAlloc(the.context, the.device, NULL, NULL, 64, (void **)&shared));
    ur_event_handle_t events[3];
    ur_event_handle_t gate = hold_queue();
    OK(urEnqueueUSMMemcpy(the_queue, false, shared, shared + 1, 0, 0, NULL, &events[0]));
    OK(urEnqueueUSMPrefetch(the_queue, shared, 64, UR_USM_MIGRATION_FLAG_DEFAULT, 0, NULL,
                            &events[1]));
    OK(urEnqueueUSMAdvise(the_queue, shared, 64,
                          UR_USM_ADVICE_FLAG_SET_READ_MOSTLY | UR_USM_ADVICE_FLAG_BIAS_CACHED,
                          &events[2]));
    ur_event_status_t status[ZEST_COUNT(events)];
    for (size_t i = 0; i < ZEST_COUNT(events); i++)
        OK(urEventGetInfo(events[i], UR_EVENT_INFO_COMMAND_EXECUTION_STATUS, sizeof *status,
                          &status[i], NULL));
    open_gate(gate);
    OK(urEventWait(ZEST_COUNT(events), events));
    for (size_t i = 0; i < ZEST_COUNT(events); i++) {
        assert_int_not_equal(status[i], UR_EVENT_STATUS_COMPLETE);
        OK(urEventRelease(events[i]));
    }
    OK(urUSMFree(the.context, shared));
}

RUN_SUITE(NULL, FRESH(fills_take_any_pattern),
          FRESH(row_fills_carry_the_pattern_on_and_spare_the_gaps),
          FRESH(rectangles_match_the_host), FRESH(rows_may_lie_more_than_four_gibibytes_apart),
          FRESH(a_command_outside_its_memory_is_refused_and_changes_nothing),
          FRESH(empty_copies_and_hints_still_wait))
