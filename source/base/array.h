/* A growable array of any element type. Zeroed memory is an empty array; free `items` to end it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define ZEST_COUNT(fixed_array) (sizeof(fixed_array) / sizeof *(fixed_array))

#define ZEST_ARRAY(type)                                                                           \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `extra` more elements. False if memory ran out, leaving the array as it was. */
#define zest_array_reserve(array, extra)                                                           \
    ((array)->capacity - (array)->count >= (size_t)(extra) ||                                      \
     zest_array_grow(&(array)->items, &(array)->capacity, (array)->count, (extra),                 \
                     sizeof *(array)->items))

/* Appends one element. False if memory ran out. */
#define zest_array_push(array, ...)                                                                \
    (zest_array_reserve(array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

#define zest_array_each(element, array)                                                            \
    for (__typeof__((array)->items + 0) element = (array)->items;                                  \
         (element) && (element) < (array)->items + (array)->count; (element)++)

bool zest_array_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size);
