#include "base/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool zest_array_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size) {
    if (extra > SIZE_MAX / 2 - count) return false;
    size_t wanted = count + (extra > count ? extra : count);
    if (wanted < 4) wanted = 4;
    void *old;
    memcpy(&old, items, sizeof old);
    void *grown = reallocarray(old, wanted, item_size);
    if (!grown) return false;
    memcpy(items, &grown, sizeof grown);
    *capacity = wanted;
    return true;
}
