#include "driver/handle.h"

#include <stdio.h>
#include <string.h>

void *zest_chained(const void *next, ze_structure_type_t type) {
    for (const ze_base_desc_t *link = next; link; link = link->pNext)
        if (link->stype == type) return (void *)link;
    return NULL;
}

uint32_t zest_enumerate(uint32_t available, uint32_t *count, const void *out_items) {
    uint32_t room = out_items ? *count : 0;
    if (room == 0 || room > available) *count = available;
    return room < available ? room : available;
}

void zest_give_text(const char *text, size_t *size, char *out_text) {
    size_t room = out_text ? *size : 0, needed = strlen(text) + 1;
    if (room) snprintf(out_text, room, "%s", text);
    if (room == 0 || room > needed) *size = needed;
}
