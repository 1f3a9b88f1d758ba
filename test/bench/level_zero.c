/* Times the driver through Level Zero. Arguments name the rows to run; the default is all. */
#include "driver/fixture.h"

#include <stdio.h>
#include <string.h>

enum { ROUNDS = 5, NODES = 100, MEDIUM_ITEMS = 1 << 18, LARGE_BYTES = 256 << 20 };
#define ROUND_TIME (20 * MILLISECOND)

static ze_command_list_handle_t list, other_list, graph;
static ze_event_handle_t event, other_event;
static ze_kernel_handle_t kernel;
static uint32_t *values, expected;
static char *from, *to;
static size_t bytes;

static void add_one(ze_command_list_handle_t on, ze_event_handle_t signal, ze_event_handle_t wait) {
    uint32_t one = 1;
    SET(kernel, 0, values);
    SET(kernel, 1, one);
    OK(launch(on, kernel, signal, wait));
    expected++;
}

static void launch_stream(void) {
    add_one(list, NULL, NULL);
}

static void launch_stream_with_events(void) {
    add_one(list, event, NULL);
}

static void launch_and_wait(void) {
    add_one(list, event, NULL);
    OK(zeEventHostSynchronize(event, FOREVER));
}

static void launch_and_poll(void) {
    add_one(list, event, NULL);
    while (zeEventQueryStatus(event) == ZE_RESULT_NOT_READY) continue;
}

static void launch_medium(void) {
    OK(zeKernelSetGroupSize(kernel, 256, 1, 1));
    ze_group_count_t groups = {MEDIUM_ITEMS / 256, 1, 1};
    OK(zeCommandListAppendLaunchKernel(list, kernel, &groups, NULL, 0, NULL));
    expected++;
}

static void launch_medium_and_wait(void) {
    launch_medium();
    finish(list);
}

static void ten_medium_launches_and_wait(void) {
    for (int i = 0; i < 10; i++) launch_medium();
    finish(list);
}

/* With no further call to the driver. */
static void launch_until_seen(void) {
    add_one(list, NULL, NULL);
    while (__atomic_load_n(values, __ATOMIC_SEQ_CST) != expected) continue;
}

static void two_engines_take_turns(void) {
    add_one(list, event, NULL);
    add_one(other_list, other_event, event);
    OK(zeCommandListAppendWaitOnEvents(list, 1, &other_event));
}

static void record_graph(void) {
    ze_mutable_command_id_exp_desc_t desc = {ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_ID_EXP_DESC};
    OK(zeCommandListReset(graph));
    for (int node = 0; node < NODES; node++) {
        uint64_t id;
        OK(zeCommandListGetNextCommandIdExp(graph, &desc, &id));
        OK(launch(graph, kernel, NULL, NULL));
    }
    OK(zeCommandListClose(graph));
}

static void replay_graph(void) {
    OK(zeCommandListImmediateAppendCommandListsExp(list, 1, &graph, NULL, 0, NULL));
    expected += NODES;
}

static void update_and_replay_graph(void) {
    static uint32_t amount;
    amount = amount % 3 + 1;
    for (uint64_t id = 1; id <= NODES; id++) {
        ze_mutable_kernel_argument_exp_desc_t argument = {
            ZE_STRUCTURE_TYPE_MUTABLE_KERNEL_ARGUMENT_EXP_DESC,
            NULL,
            id,
            1,
            sizeof amount,
            &amount};
        ze_mutable_commands_exp_desc_t desc = {ZE_STRUCTURE_TYPE_MUTABLE_COMMANDS_EXP_DESC,
                                               &argument};
        OK(zeCommandListUpdateMutableCommandsExp(graph, &desc));
    }
    OK(zeCommandListClose(graph));
    replay_graph();
    expected += NODES * (amount - 1);
    finish(list);
}

static void create_use_and_destroy_list(void) {
    ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    ze_command_list_handle_t made;
    OK(zeCommandListCreateImmediate(context, device, &desc, &made));
    add_one(made, NULL, NULL);
    OK(zeCommandListDestroy(made));
}

static void allocate_and_free(void) {
    ze_device_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    void *memory;
    OK(zeMemAllocDevice(context, &desc, 4096, 0, device, &memory));
    OK(zeMemFree(context, memory));
}

static void copy_and_wait(void) {
    OK(zeCommandListAppendMemoryCopy(list, to, from, bytes, NULL, 0, NULL));
    finish(list);
}

static const uint32_t pattern = 0x01020304;

static void fill(char *memory, uint32_t with) {
    OK(zeCommandListAppendMemoryFill(list, memory, &with, sizeof with, bytes, NULL, 0, NULL));
    finish(list);
}

static void fill_and_wait(void) {
    fill(to, pattern);
}

typedef struct row {
    const char *name;
    void (*step)(void);
    int operations;
    size_t bytes;
} row;

static const row rows[] = {
    {"launch_stream", launch_stream, 1},
    {"launch_stream_with_events", launch_stream_with_events, 1},
    {"launch_and_wait", launch_and_wait, 1},
    {"launch_and_poll", launch_and_poll, 1},
    {"launch_medium_and_wait", launch_medium_and_wait, 1},
    {"ten_medium_launches_and_wait", ten_medium_launches_and_wait, 10},
    {"launch_medium_stream", launch_medium, 1},
    {"launch_until_seen", launch_until_seen, 1},
    {"two_engines_take_turns", two_engines_take_turns, 2},
    {"record_node", record_graph, NODES},
    {"replay_node", replay_graph, NODES},
    {"update_and_replay_node", update_and_replay_graph, NODES},
    {"create_use_and_destroy_list", create_use_and_destroy_list, 1},
    {"allocate_and_free", allocate_and_free, 1},
    {"copy_64_bytes", copy_and_wait, 1, 64},
    {"copy_1_megabyte", copy_and_wait, 1, 1 << 20},
    {"copy_16_megabytes", copy_and_wait, 1, 16 << 20},
    {"copy_256_megabytes", copy_and_wait, 1, LARGE_BYTES},
    {"fill_64_bytes", fill_and_wait, 1, 64},
    {"fill_1_megabyte", fill_and_wait, 1, 1 << 20},
    {"fill_16_megabytes", fill_and_wait, 1, 16 << 20},
    {"fill_256_megabytes", fill_and_wait, 1, LARGE_BYTES},
};

static uint64_t time_steps(const row *timed, uint64_t count) {
    uint64_t start = now();
    for (uint64_t i = 0; i < count; i++) timed->step();
    finish(list);
    return now() - start;
}

static uint32_t read_word(const void *address) {
    uint32_t word;
    OK(zeCommandListAppendMemoryCopy(list, &word, address, sizeof word, NULL, 0, NULL));
    finish(list);
    return word;
}

static void measure(const row *timed) {
    list = immediate_list(COMPUTE, 0);
    other_list = immediate_list(COMPUTE, 1);
    event = new_event(COUNTER);
    other_event = new_event(COUNTER);
    size_t size = MEDIUM_ITEMS * sizeof *values;
    values = timed->step == launch_until_seen ? new_values(1) : new_device_memory(size);
    bytes = sizeof *values;
    fill((char *)values, expected = 0);
    kernel = adding(values, 1);
    graph = mutable_list();
    record_graph();
    if ((bytes = timed->bytes)) {
        fill(from = new_device_memory(bytes), pattern);
        fill(to = new_device_memory(bytes), 0);
    }

    uint64_t count = 1, best = UINT64_MAX;
    time_steps(timed, 1);
    while (time_steps(timed, count) < ROUND_TIME / 2) count *= 2;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t time = time_steps(timed, count);
        if (time < best) best = time;
    }
    assert_int_equal(read_word(values), expected);
    if (bytes) assert_int_equal(read_word(to + bytes - sizeof pattern), pattern);
    printf("%s %.1f ns\n", timed->name, (double)best / (double)(count * timed->operations));
    end_test(NULL);
}

int main(int count, char **names) {
    start_tests(NULL);
    for (const row *timed = rows; timed < rows + sizeof rows / sizeof *rows; timed++) {
        bool chosen = count == 1;
        for (int i = 1; i < count; i++) chosen |= strcmp(names[i], timed->name) == 0;
        if (chosen) measure(timed);
    }
    return end_tests(NULL);
}
