#include "driver/retire.h"

#include "base/array.h"
#include "driver/progress.h"
#include "driver/wait.h"

#include <stdlib.h>

void zest_wait_for_everything(void) {
    for (uint32_t number = zest_ring_count(); number > 0; number--)
        zest_wait_for((zest_condition){.mark = zest_ring_end(zest_ring_numbered(number))},
                      ZEST_FOREVER);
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

void zest_collect_retired(void) {
    pthread_mutex_lock(&retired_lock);
    while (oldest && is_unused(oldest)) {
        retired *item = oldest;
        oldest = item->next;
        if (!oldest) newest = &oldest;
        item->destroy(item->object);
        free(item->marks.items);
        free(item);
    }
    pthread_mutex_unlock(&retired_lock);
}

static bool note_busy_rings(retired *item) {
    for (uint32_t number = zest_ring_count(); number > 0; number--) {
        zest_mark end = zest_ring_end(zest_ring_numbered(number));
        if (!zest_mark_reached(end) && !zest_array_push(&item->marks, end)) return false;
    }
    return true;
}

void zest_retire(void (*destroy)(void *), void *object) {
    retired *item = calloc(1, sizeof *item);
    if (!item || !note_busy_rings(item)) {
        if (item) free(item->marks.items);
        free(item);
        zest_wait_for_everything();
        destroy(object);
        return;
    }
    item->destroy = destroy;
    item->object = object;
    pthread_mutex_lock(&retired_lock);
    *newest = item;
    newest = &item->next;
    pthread_mutex_unlock(&retired_lock);
    zest_collect_retired();
}
