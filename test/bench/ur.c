/* The cost of Unified Runtime's operations, on the first device of whichever adapter is loaded.
 * usage: bench_ur [--no-results] [ROW...]     --no-results is for drivers that execute nothing */
#include "../../docs/examples/example.h"
#include "base/array.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

enum { ITEMS = 256, BYTES = ITEMS * sizeof(long), BATCH = 200, LARGE = 64 << 20, ROUNDS = 21 };

/* A kernel, and an array whose cells must all end as the sum of what was launched. */
typedef struct stream {
    ur_queue_handle_t queue;
    ur_kernel_handle_t kernel;
    long *cells, total;
} stream;

static example e;
static stream first, second;
static ur_queue_handle_t unordered;
static char *zeros, *scratch;
static ur_exp_command_buffer_handle_t graph;
static ur_exp_command_buffer_command_handle_t nodes[BATCH];
static long graph_total;
static const size_t origin = 0, items = ITEMS, group = 64;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static ur_queue_handle_t make_queue(ur_queue_flags_t flags) {
    ur_queue_properties_t properties = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, NULL,
                                        flags | UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE};
    ur_queue_handle_t queue;
    CHECK(urQueueCreate(e.context, e.device, &properties, &queue));
    return queue;
}

static void *make_zeros(size_t size) {
    void *memory;
    CHECK(urUSMDeviceAlloc(e.context, e.device, NULL, NULL, size, &memory));
    CHECK(urEnqueueUSMFill(e.queue, memory, 1, "", size, 0, NULL, NULL));
    CHECK(urQueueFinish(e.queue));
    return memory;
}

static stream make_stream(void) {
    stream made = {.queue = make_queue(0), .cells = make_zeros(BYTES)};
    CHECK(urKernelCreate(e.program, "accumulate", &made.kernel));
    return made;
}

/* Like a SYCL runtime, this sets every argument. `last` is one of them; `others` moves four. */
static long set_arguments(const stream *s, long last, long others) {
    CHECK(urKernelSetArgPointer(s->kernel, 0, NULL, s->cells));
    CHECK(urKernelSetArgPointer(s->kernel, 1, NULL, zeros + 64 * others));
    CHECK(urKernelSetArgPointer(s->kernel, 2, NULL, zeros + 128 * others));
    CHECK(urKernelSetArgValue(s->kernel, 3, sizeof others, NULL, &others));
    CHECK(urKernelSetArgValue(s->kernel, 4, sizeof others, NULL, &others));
    CHECK(urKernelSetArgValue(s->kernel, 5, sizeof last, NULL, &last));
    return last + 2 * others;
}

static void launch_on(ur_queue_handle_t queue, stream *s, long last, long others,
                      ur_event_handle_t after, ur_event_handle_t *done) {
    s->total += set_arguments(s, last, others);
    CHECK(urEnqueueKernelLaunch(queue, s->kernel, 1, &origin, &items, &group, 0, NULL, !!after,
                                after ? &after : NULL, done));
}

static void *launch_stream(void *argument) {
    stream *s = argument;
    for (long i = 0; i < 10 * BATCH; i++) launch_on(s->queue, s, i, 0, NULL, NULL);
    CHECK(urQueueFinish(s->queue));
    return NULL;
}

/* Each row returns how many operations it did. */

static int launch(void) {
    launch_stream(&first);
    return 10 * BATCH;
}

static int launch_two_threads(void) {
    pthread_t other;
    if (pthread_create(&other, NULL, launch_stream, &second)) exit(1);
    launch_stream(&first);
    pthread_join(other, NULL);
    return 10 * BATCH;
}

static int launch_new_arguments(void) {
    for (long i = 0; i < BATCH; i++) launch_on(first.queue, &first, i, i, NULL, NULL);
    CHECK(urQueueFinish(first.queue));
    return BATCH;
}

static int launch_with_events(ur_queue_handle_t even, ur_queue_handle_t odd, bool chained) {
    ur_event_handle_t previous = NULL, next;
    for (long i = 0; i < BATCH; i++) {
        launch_on(i % 2 ? odd : even, &first, i, 0, chained ? previous : NULL, &next);
        if (previous) CHECK(urEventRelease(previous));
        previous = next;
    }
    CHECK(urEventWait(1, &previous));
    CHECK(urEventRelease(previous));
    return BATCH;
}

static int launch_with_event(void) {
    return launch_with_events(first.queue, first.queue, false);
}

static int launch_out_of_order_chain(void) {
    return launch_with_events(unordered, unordered, true);
}

static int launch_across_queues(void) {
    return launch_with_events(first.queue, second.queue, true);
}

static int launch_and_wait(void) {
    for (long i = 0; i < BATCH; i++) {
        launch_on(first.queue, &first, i, 0, NULL, NULL);
        CHECK(urQueueFinish(first.queue));
    }
    return BATCH;
}

static int new_queue(void) {
    for (long i = 0; i < BATCH; i++) {
        ur_queue_handle_t queue = make_queue(0);
        launch_on(queue, &first, i, 0, NULL, NULL);
        CHECK(urQueueFinish(queue));
        CHECK(urQueueRelease(queue));
    }
    return BATCH;
}

/* Both write zeros, and the kernel reads what they wrote. */
static int transfer(bool fill, size_t size, int count) {
    for (int i = 0; i < count; i++)
        CHECK(fill ? urEnqueueUSMFill(first.queue, zeros, 4, &(int){0}, size, 0, NULL, NULL)
                   : urEnqueueUSMMemcpy(first.queue, false, zeros, scratch, size, 0, NULL, NULL));
    CHECK(urQueueFinish(first.queue));
    return count;
}

static int copy(void) {
    return transfer(false, BYTES, BATCH);
}

static int fill(void) {
    return transfer(true, BYTES, BATCH);
}

static int copy_64_mb(void) {
    return transfer(false, LARGE, 2);
}

static int fill_64_mb(void) {
    return transfer(true, LARGE, 2);
}

static int allocate_and_free(void) {
    void *blocks[BATCH];
    for (int i = 0; i < BATCH; i++)
        CHECK(urUSMDeviceAlloc(e.context, e.device, NULL, NULL, 48 << i % 11, &blocks[i]));
    for (int i = 0; i < BATCH; i++) CHECK(urUSMFree(e.context, blocks[i]));
    return BATCH;
}

static ur_exp_command_buffer_handle_t record(bool updatable) {
    ur_exp_command_buffer_desc_t desc = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC, NULL, updatable,
                                         true};
    ur_exp_command_buffer_handle_t recorded;
    CHECK(urCommandBufferCreateExp(e.context, e.device, &desc, &recorded));
    for (long i = 0; i < BATCH; i++) {
        long amount = set_arguments(&first, i, 0);
        if (updatable) graph_total += amount;
        CHECK(urCommandBufferAppendKernelLaunchExp(recorded, first.kernel, 1, &origin, &items,
                                                   &group, 0, NULL, 0, NULL, 0, NULL, NULL, NULL,
                                                   updatable ? &nodes[i] : NULL));
    }
    CHECK(urCommandBufferFinalizeExp(recorded));
    return recorded;
}

static int replay(int times) {
    for (int i = 0; i < times; i++)
        CHECK(urEnqueueCommandBufferExp(first.queue, graph, 0, NULL, NULL));
    CHECK(urQueueFinish(first.queue));
    first.total += times * graph_total;
    return times;
}

static int graph_record_node(void) {
    CHECK(urCommandBufferReleaseExp(record(false)));
    return BATCH;
}

static int graph_replay(void) {
    if (!graph) graph = record(true);
    return replay(20);
}

static int graph_update_node(void) {
    static long amount;
    if (!graph) graph = record(true);
    graph_total = BATCH * ++amount;
    ur_exp_command_buffer_update_value_arg_desc_t last = {
        UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_VALUE_ARG_DESC,
        NULL,
        5,
        sizeof amount,
        NULL,
        &amount};
    ur_exp_command_buffer_update_kernel_launch_desc_t updates[BATCH];
    for (int i = 0; i < BATCH; i++)
        updates[i] = (ur_exp_command_buffer_update_kernel_launch_desc_t){
            UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_KERNEL_LAUNCH_DESC, .hCommand = nodes[i],
            .newWorkDim = 1, .numNewValueArgs = 1, .pNewValueArgList = &last};
    CHECK(urCommandBufferUpdateKernelLaunchExp(graph, BATCH, updates));
    replay(1);
    return BATCH;
}

#define ROW(function) {#function, function}
static const struct {
    const char *name;
    int (*run)(void);
} rows[] = {ROW(launch),
            ROW(launch_new_arguments),
            ROW(launch_with_event),
            ROW(launch_out_of_order_chain),
            ROW(launch_across_queues),
            ROW(launch_two_threads),
            ROW(launch_and_wait),
            ROW(new_queue),
            ROW(copy),
            ROW(fill),
            ROW(copy_64_mb),
            ROW(fill_64_mb),
            ROW(allocate_and_free),
            ROW(graph_record_node),
            ROW(graph_replay),
            ROW(graph_update_node)};

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_time(int (*run)(void)) {
    double times[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        double start = now();
        int operations = run();
        times[i] = (now() - start) / operations;
    }
    qsort(times, ROUNDS, sizeof *times, compare);
    return times[ROUNDS / 2];
}

static bool is_right(const stream *s) {
    long cells[ITEMS];
    CHECK(urEnqueueUSMMemcpy(s->queue, true, cells, s->cells, BYTES, 0, NULL, NULL));
    for (int i = 0; i < ITEMS; i++)
        if (cells[i] != s->total) return false;
    return true;
}

static bool is_among(char **names, const char *name) {
    for (char **each = names; *each; each++)
        if (!strcmp(*each, name)) return true;
    return !*names;
}

int main(int argc, char **argv) {
    bool check = argc < 2 || strcmp(argv[1], "--no-results") != 0;
    char **chosen = argv + (check ? 1 : 2);
    double start = now();
    e = example_start("kernels/bench_ur.spv");
    if (is_among(chosen, "start_up")) printf("start_up %.1f us\n", (now() - start) / 1e3);
    zeros = make_zeros(LARGE);
    scratch = make_zeros(LARGE);
    first = make_stream();
    second = make_stream();
    unordered = make_queue(UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t i = 0; i < ZEST_COUNT(rows); i++)
        if (is_among(chosen, rows[i].name))
            printf("%s %.1f ns\n", rows[i].name, median_time(rows[i].run));
    if (!check || (is_right(&first) && is_right(&second))) return 0;
    fputs("wrong results\n", stderr);
    return 1;
}
