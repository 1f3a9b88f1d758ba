#include "ur/list.h"

#include "ur/result.h"

#include <stdlib.h>

enum { MAX_SPARE_LISTS = 64 };

static zest_list *take_spare(zest_context *context, const zest_device *device, uint32_t group) {
    pthread_mutex_lock(&context->mutex);
    zest_list **link = &context->spare_lists;
    while (*link && ((*link)->device != device || (*link)->group != group))
        link = &(*link)->next_spare;
    zest_list *list = *link;
    if (list) {
        *link = list->next_spare;
        context->spare_list_count--;
    }
    pthread_mutex_unlock(&context->mutex);
    return list;
}

static bool keep_spare(zest_list *list) {
    zest_context *context = list->context;
    pthread_mutex_lock(&context->mutex);
    bool has_room = context->spare_list_count < MAX_SPARE_LISTS;
    if (has_room) {
        list->next_spare = context->spare_lists;
        context->spare_lists = list;
        context->spare_list_count++;
    }
    pthread_mutex_unlock(&context->mutex);
    return has_room;
}

static void destroy(zest_list *list) {
    ZEST_ZE_DESTROY(zeCommandListDestroy, list->ze);
    free(list);
}

ur_result_t zest_list_take(zest_context *context, zest_device *device, uint32_t group,
                           bool is_mutable, zest_list **out_list) {
    zest_list *list = is_mutable ? NULL : take_spare(context, device, group);
    if (!list) {
        list = malloc(sizeof *list);
        if (!list) return zest_out_of_memory();
        *list = (zest_list){NULL, context, device, group, is_mutable};
        ze_mutable_command_list_exp_desc_t mutation = {
            ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC};
        ze_command_list_desc_t description = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                              is_mutable ? &mutation : NULL, group,
                                              ZE_COMMAND_LIST_FLAG_IN_ORDER};
        ur_result_t result =
            ZEST_ZE(zeCommandListCreate, context->ze, device->ze, &description, &list->ze);
        if (result) {
            free(list);
            return result;
        }
    }
    *out_list = list;
    return UR_RESULT_SUCCESS;
}

void zest_list_return(void *list) {
    zest_list *used = list;
    if (!used) return;
    if (used->is_mutable || ZEST_ZE_DESTROY(zeCommandListReset, used->ze) || !keep_spare(used))
        destroy(used);
}

void zest_lists_destroy(zest_context *context) {
    for (zest_list *list = context->spare_lists, *next; list; list = next) {
        next = list->next_spare;
        destroy(list);
    }
}
