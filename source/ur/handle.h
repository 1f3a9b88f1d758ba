/* What every Unified Runtime handle starts with. Safe from any thread. */
#pragma once

#include "zest/ur.h"

#include <stdatomic.h>

typedef struct zest_handle {
    const void *dispatch; /* the loader calls through this when several adapters are loaded */
    _Atomic uint32_t references;
} zest_handle;

extern void (*zest_dispatch[])(void);

/* Starts with one reference. */
static inline void zest_handle_init(zest_handle *handle) {
    handle->dispatch = zest_dispatch;
    atomic_init(&handle->references, 1);
}

static inline void zest_handle_retain(zest_handle *handle) {
    atomic_fetch_add_explicit(&handle->references, 1, memory_order_relaxed);
}

/* Whether that was the last reference. A sole owner needs no atomic operation. */
static inline bool zest_handle_release(zest_handle *handle) {
    return atomic_load_explicit(&handle->references, memory_order_acquire) == 1 ||
           atomic_fetch_sub_explicit(&handle->references, 1, memory_order_acq_rel) == 1;
}

static inline uint32_t zest_handle_references(zest_handle *handle) {
    return atomic_load_explicit(&handle->references, memory_order_relaxed);
}

/* The first structure of that type in a pNext chain, or NULL. */
static inline const void *zest_find_in_chain(const void *chain, ur_structure_type_t type) {
    const ur_base_desc_t *link = chain;
    while (link && link->stype != type) link = link->pNext;
    return link;
}
