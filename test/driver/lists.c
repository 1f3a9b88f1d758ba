/* Regular and mutable lists, queues and fences. */
#include "driver/fixture.h"

#define FLAG(name) ZE_MUTABLE_COMMAND_EXP_FLAG_##name

static void a_recorded_list_runs_each_time_with_the_arguments_of_its_appends(void **state) {
    (void)state;
    uint32_t *values = new_values(1), other = 100;
    ze_kernel_handle_t add = adding(values, 1);
    ze_command_list_handle_t list = regular_list(), runner = immediate_list(COMPUTE, 0);
    OK(launch(list, add, NULL, NULL));
    OK(launch(list, multiplying(values, 2), NULL, NULL));
    SET(add, 1, other);
    OK(zeCommandListClose(list));
    assert_int_equal(*values, 0);
    run_list(list);
    assert_int_equal(*values, 2);

    ze_event_handle_t hold = new_event(ORDINARY), done = new_event(TIMED_COUNTER);
    ze_command_list_handle_t twice[] = {list, list};
    OK(zeCommandListImmediateAppendCommandListsExp(runner, 2, twice, done, 1, &hold));
    NOT_READY(zeEventHostSynchronize(done, MILLISECOND));
    OK(zeEventHostSignal(hold));
    OK(zeEventHostSynchronize(done, FOREVER));
    assert_int_equal(*values, 14);

    OK(zeCommandListReset(list));
    OK(launch(list, add, NULL, NULL));
    OK(zeCommandListClose(list));
    run_list(list);
    assert_int_equal(*values, 114);
}

static void a_fence_follows_its_submission(void **state) {
    (void)state;
    ze_event_handle_t hold = new_event(ORDINARY);
    ze_command_list_handle_t list = regular_list();
    OK(launch(list, adding(new_values(1), 1), NULL, hold));
    OK(zeCommandListClose(list));
    ze_command_queue_handle_t queue = new_queue();
    ze_fence_handle_t fence;
    OK(zeFenceCreate(queue, &(ze_fence_desc_t){ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
    destroy_later(zeFenceDestroy, fence);
    NOT_READY(zeFenceHostSynchronize(fence, FOREVER));
    REFUSED(INVALID_SYNCHRONIZATION_OBJECT,
            zeCommandQueueExecuteCommandLists(new_queue(), 1, &list, fence));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
    NOT_READY(zeFenceHostSynchronize(fence, MILLISECOND));
    REFUSED(HANDLE_OBJECT_IN_USE, zeCommandListReset(list));
    REFUSED(HANDLE_OBJECT_IN_USE, zeCommandListDestroy(list));
    OK(zeEventHostSignal(hold));
    OK(zeFenceHostSynchronize(fence, FOREVER));
    OK(zeFenceReset(fence));
    NOT_READY(zeFenceQueryStatus(fence));
}

static void counter_based_events_order_regular_lists_at_every_submission(void **state) {
    (void)state;
    uint32_t *values = new_values(1);
    ze_event_handle_t added = new_event(REGULAR_COUNTER), hold = new_event(ORDINARY);
    ze_command_list_handle_t first = regular_list(), second = regular_list();
    OK(launch(first, adding(values, 1), added, hold));
    OK(launch(second, multiplying(values, 10), NULL, added));
    OK(zeCommandListClose(first));
    OK(zeCommandListClose(second));
    ze_command_queue_handle_t queues[] = {new_queue(), new_queue()};
    for (int round = 0; round < 2; round++) {
        OK(zeEventHostReset(hold));
        OK(zeCommandQueueExecuteCommandLists(queues[0], 1, &first, NULL));
        OK(zeCommandQueueExecuteCommandLists(queues[1], 1, &second, NULL));
        NOT_READY(zeCommandQueueSynchronize(queues[1], MILLISECOND));
        OK(zeEventHostSignal(hold));
        OK(zeCommandQueueSynchronize(queues[1], FOREVER));
    }
    assert_int_equal(*values, 110);
}

static void lists_keep_intels_rules(void **state) {
    (void)state;
    ze_kernel_handle_t kernel = adding(new_values(1), 1);
    ze_command_list_handle_t list = regular_list(), copies = immediate_list(COPY, 0);
    ze_command_queue_handle_t queue = new_queue();
    REFUSED(INVALID_ARGUMENT, zeCommandListHostSynchronize(list, 0));
    REFUSED(INVALID_ARGUMENT, zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    REFUSED(INVALID_COMMAND_LIST_TYPE, launch(copies, kernel, NULL, NULL));
    OK(launch(list, kernel, NULL, NULL));
    OK(zeCommandListClose(list));
    REFUSED(INVALID_ARGUMENT, launch(list, kernel, NULL, NULL));
    REFUSED(INVALID_COMMAND_LIST_TYPE,
            zeCommandListImmediateAppendCommandListsExp(copies, 1, &list, NULL, 0, NULL));
    run_list(list);
}

static ze_result_t next_id(ze_command_list_handle_t list, ze_mutable_command_exp_flags_t flags,
                           uint64_t *out_id) {
    ze_mutable_command_id_exp_desc_t desc = {ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_ID_EXP_DESC, NULL,
                                             flags};
    return zeCommandListGetNextCommandIdExp(list, &desc, out_id);
}

static ze_result_t update(ze_command_list_handle_t list, const void *chain) {
    ze_mutable_commands_exp_desc_t desc = {ZE_STRUCTURE_TYPE_MUTABLE_COMMANDS_EXP_DESC, chain};
    return zeCommandListUpdateMutableCommandsExp(list, &desc);
}

static ze_result_t update_argument(ze_command_list_handle_t list, uint64_t id, uint32_t index,
                                   size_t size, const void *value) {
    return update(list, &(ze_mutable_kernel_argument_exp_desc_t){
                            ZE_STRUCTURE_TYPE_MUTABLE_KERNEL_ARGUMENT_EXP_DESC, NULL, id, index,
                            size, value});
}

static void close_and_run(ze_command_list_handle_t list) {
    OK(zeCommandListClose(list));
    run_list(list);
}

/* So that the launch under test is one of several that a device may turn into a graph. */
static void append_bystanders(ze_command_list_handle_t list) {
    ze_kernel_handle_t kernel = adding(new_values(1), 1);
    for (int i = 0; i < 8; i++) OK(launch(list, kernel, NULL, NULL));
}

static void counts_sizes_and_offsets_can_change_in_every_dimension(void **state) {
    (void)state;
    uint32_t *cube = new_values(4096);
    ze_kernel_handle_t kernel = kernel_of(module, "visit");
    SET(kernel, 0, cube);
    ze_command_list_handle_t list = mutable_list();
    uint64_t id;
    append_bystanders(list);
    OK(next_id(list, 0, &id));
    assert_int_equal(id, 1);
    OK(launch(list, kernel, NULL, NULL));
    close_and_run(list);

    ze_group_count_t groups = {0, 2, 1};
    ze_mutable_global_offset_exp_desc_t offset = {
        ZE_STRUCTURE_TYPE_MUTABLE_GLOBAL_OFFSET_EXP_DESC, NULL, id, 1, 2, 3};
    ze_mutable_group_size_exp_desc_t size = {
        ZE_STRUCTURE_TYPE_MUTABLE_GROUP_SIZE_EXP_DESC, &offset, id, 2, 1, 4};
    ze_mutable_group_count_exp_desc_t count = {ZE_STRUCTURE_TYPE_MUTABLE_GROUP_COUNT_EXP_DESC,
                                               &size, id, &groups};
    for (; groups.groupCountX < 3; groups.groupCountX++) {
        OK(update(list, &count));
        close_and_run(list);
    }
    for (uint32_t i = 0; i < 4096; i++) {
        uint32_t x = i % 16 - 1, y = i / 16 % 16 - 2, z = i / 256 - 3;
        assert_int_equal(cube[i], (i == 0) + (y < 2 && z < 4 ? 2 * (x < 2) + 2 * (x < 4) : 0));
    }
}

static void a_launch_can_become_a_listed_kernel_with_other_arguments(void **state) {
    (void)state;
    uint32_t *values = new_values(4), factor = 7;
    ze_kernel_handle_t kernels[] = {adding(values, 2), kernel_of(module, "multiply"),
                                    kernel_of(module, "reverse")};
    ze_command_list_handle_t list = mutable_list();
    ze_mutable_command_id_exp_desc_t desc = {ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_ID_EXP_DESC, NULL,
                                             FLAG(KERNEL_ARGUMENTS) | FLAG(KERNEL_INSTRUCTION)};
    uint64_t id;
    OK(zeKernelSetGroupSize(kernels[0], 4, 1, 1));
    OK(zeCommandListGetNextCommandIdWithKernelsExp(list, &desc, 3, kernels, &id));
    OK(launch(list, kernels[0], NULL, NULL));
    append_bystanders(list);
    values[3] = 1;
    close_and_run(list);

    ze_kernel_handle_t stranger = kernel_of(module, "visit");
    REFUSED(INVALID_KERNEL_HANDLE,
            zeCommandListUpdateMutableCommandKernelsExp(list, 1, &id, &stranger));
    OK(zeCommandListUpdateMutableCommandKernelsExp(list, 1, &id, &kernels[1]));
    OK(update_argument(list, id, 0, sizeof factor, &factor));
    OK(update_argument(list, id, 2, sizeof values, &values));
    close_and_run(list);
    assert_memory_equal(values, ((uint32_t[]){14, 14, 14, 21}), 4 * sizeof *values);

    OK(zeCommandListUpdateMutableCommandKernelsExp(list, 1, &id, &kernels[2]));
    OK(update_argument(list, id, 0, sizeof values, &values));
    OK(update_argument(list, id, 1, 1 << 30, NULL));
    OK(update_argument(list, id, 2, 4 * sizeof *values, NULL));
    REFUSED(OUT_OF_DEVICE_MEMORY, zeCommandListClose(list));
    OK(update_argument(list, id, 1, 4 * sizeof *values, NULL));
    close_and_run(list);
    assert_memory_equal(values, ((uint32_t[]){1021, 1014, 1014, 1014}), 4 * sizeof *values);
}

static void a_launchs_events_can_be_replaced(void **state) {
    (void)state;
    ze_event_handle_t old_wait = new_event(ORDINARY), new_wait = new_event(ORDINARY);
    ze_event_handle_t old_signal = new_event(ORDINARY), new_signal = new_event(ORDINARY);
    ze_command_list_handle_t list = mutable_list();
    uint64_t id;
    OK(next_id(list, 0, &id));
    OK(launch(list, adding(new_values(1), 1), old_signal, old_wait));
    OK(zeCommandListClose(list));
    OK(zeCommandListUpdateMutableCommandSignalEventExp(list, id, new_signal));
    OK(zeCommandListUpdateMutableCommandWaitEventsExp(list, id, 1, &new_wait));
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(new_queue(), 1, &list, NULL));
    NOT_READY(zeEventHostSynchronize(new_signal, MILLISECOND));
    OK(zeEventHostSignal(new_wait));
    OK(zeEventHostSynchronize(new_signal, FOREVER));
    NOT_READY(zeEventQueryStatus(old_signal));
}

static void mutation_refuses_what_goes_wrong_on_intels_driver(void **state) {
    (void)state;
    uint32_t *values = new_values(2), amount = 5;
    ze_event_handle_t hold = new_event(ORDINARY);
    ze_kernel_handle_t kernel = adding(values, 1);
    ze_command_list_handle_t list = mutable_list();
    uint64_t id;
    REFUSED(INVALID_ARGUMENT, next_id(regular_list(), 0, &id));
    REFUSED(INVALID_ARGUMENT, next_id(list, FLAG(KERNEL_INSTRUCTION), &id));
    ze_mutable_command_id_exp_desc_t swap = {ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_ID_EXP_DESC, NULL,
                                             FLAG(KERNEL_INSTRUCTION)};
    ze_kernel_handle_t choices[] = {kernel, kernel_of(module, "say")};
    REFUSED(UNSUPPORTED_FEATURE,
            zeCommandListGetNextCommandIdWithKernelsExp(list, &swap, 2, choices, &id));
    OK(next_id(list, FLAG(KERNEL_ARGUMENTS), &id));
    REFUSED(UNSUPPORTED_FEATURE,
            zeCommandListAppendMemoryCopy(list, values, values + 1, 4, NULL, 0, NULL));
    OK(launch(list, kernel, NULL, hold));
    OK(zeCommandListClose(list));
    REFUSED(INVALID_ARGUMENT, update_argument(list, id + 1, 1, sizeof amount, &amount));
    REFUSED(INVALID_ARGUMENT, zeCommandListUpdateMutableCommandKernelsExp(list, 1, &id, &kernel));

    ze_command_queue_handle_t queue = new_queue();
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    REFUSED(HANDLE_OBJECT_IN_USE, update_argument(list, id, 1, sizeof amount, &amount));
    OK(zeEventHostSignal(hold));
    OK(zeCommandQueueSynchronize(queue, FOREVER));
    OK(update_argument(list, id, 1, sizeof amount, &amount));
    REFUSED(INVALID_ARGUMENT, zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    close_and_run(list);
    assert_int_equal(*values, 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_recorded_list_runs_each_time_with_the_arguments_of_its_appends),
        TEST(a_fence_follows_its_submission),
        TEST(counter_based_events_order_regular_lists_at_every_submission),
        TEST(lists_keep_intels_rules),
        TEST(counts_sizes_and_offsets_can_change_in_every_dimension),
        TEST(a_launch_can_become_a_listed_kernel_with_other_arguments),
        TEST(a_launchs_events_can_be_replaced),
        TEST(mutation_refuses_what_goes_wrong_on_intels_driver),
    };
    return RUN_TESTS(tests);
}
