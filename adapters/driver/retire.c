#include "driver/retire.h"

#include "base/array.h"
#include "driver/progress.h"
#include "driver/wait.h"

#include <stdlib.h>

void zest_wait_for_everything(uint64_t timeout) {
    for (uint32_t number = zest_ring_count(); number > 0; number--) {
        zest_condition end = {.mark = zest_ring_end(zest_ring_numbered(number))};
        if (!zest_wait_for(end, timeout)) return;
    }
}

typedef struct retired {
    struct retired *next;
    void (*destroy)(void *);
    void *object;
    ZEST_ARRAY(zest_mark) marks;
} retired;

static pthread_mutex_t retired_lock = PTHREAD_MUTEX_INITIALIZER;
/* Oldest first. Each waits for all that the one before it does. */
static retired *oldest, **newest = &oldest;

static bool is_unused(retired *item) {
    while (item->marks.count && zest_mark_reached(item->marks.items[item->marks.count - 1]))
        item->marks.count--;
    return item->marks.count == 0;
}

bool zest_collect_retired(void) {
    pthread_mutex_lock(&retired_lock);
    while (oldest && is_unused(oldest)) {
        retired *item = oldest;
        oldest = item->next;
        if (!oldest) newest = &oldest;
        item->destroy(item->object);
        free(item->marks.items);
        free(item);
    }
    bool left = oldest;
    pthread_mutex_unlock(&retired_lock);
    return left;
}

static bool note_busy_rings(retired *item) {
    for (uint32_t number = zest_ring_count(); number > 0; number--) {
        zest_mark end = zest_ring_end(zest_ring_numbered(number));
        if (!zest_mark_reached(end) && !zest_array_push(&item->marks, end)) return false;
    }
    return true;
}

void zest_retire(void (*destroy)(void *), void *object) {
    retired noted = {.destroy = destroy, .object = object};
    bool complete = note_busy_rings(&noted);
    retired *item = complete && noted.marks.count ? malloc(sizeof *item) : NULL;
    if (item) {
        *item = noted;
        pthread_mutex_lock(&retired_lock);
        *newest = item;
        newest = &item->next;
        pthread_mutex_unlock(&retired_lock);
    } else {
        if (!complete || noted.marks.count) zest_wait_for_everything(ZEST_FOREVER);
        free(noted.marks.items);
        destroy(object);
    }
    zest_collect_retired();
}
