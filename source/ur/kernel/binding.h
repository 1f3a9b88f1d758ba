/* A binding is a kernel on one device: its Level Zero handle, its limits, and a copy of the state
 * that the handle has, so that a launch sets only what differs. Safe from any thread. */
#pragma once

#include "base/lock.h"
#include "spirv/facts.h"
#include "ur/context.h"

typedef enum zest_argument_kind {
    ZEST_ARGUMENT_UNSET,
    ZEST_ARGUMENT_WORD,   /* a pointer, or a value of at most 8 bytes with zeros after it */
    ZEST_ARGUMENT_BUFFER, /* the word is a buffer's address */
    ZEST_ARGUMENT_BYTES,  /* a larger value */
    ZEST_ARGUMENT_LOCAL,  /* only a size */
} zest_argument_kind;

typedef struct zest_argument {
    union {
        uint64_t word;
        void *bytes;
    };
    uint32_t size;
    zest_argument_kind kind;
} zest_argument;

#define ZEST_AXES(array) (array)[0], (array)[1], (array)[2]

/* Axis 0 varies fastest. */
typedef struct zest_shape {
    uint32_t groups[3];
    uint32_t group_size[3], offset[3], cluster[3];
} zest_shape;

typedef struct zest_binding {
    zest_lock lock;
    ze_kernel_handle_t ze;
    zest_context *context;
    zest_device *device;
    struct zest_binding *next;
    bool owns_ze;
    _Atomic bool exposed; /* the program has `ze`, and may change its state */

    ze_kernel_properties_t properties;
    uint32_t required_size[3]; /* 0 if there is none */
    uint32_t max_size[3], max_total_size, max_groups[3];

    /* The lock guards the rest. */
    zest_shape shape;
    size_t suggested_for[3];
    uint32_t suggestion[3];
    uint64_t usm_generation;
    uint32_t argument_count;
    zest_argument arguments[]; /* they own their bytes */
} zest_binding;

typedef struct zest_launch {
    zest_binding *binding;
    zest_argument *arguments; /* as many as the binding has */
    zest_shape shape;
    bool is_cooperative;
} zest_launch;

/* Wraps `ze`, which the caller keeps if this fails. `facts` may be NULL. */
ur_result_t zest_binding_create(zest_context *context, zest_device *device, ze_kernel_handle_t ze,
                                const zest_kernel_facts *facts, zest_binding **out_binding);
void zest_binding_destroy(zest_binding *binding);

/* The driver's choice of a group size for a range that is not empty. */
ur_result_t zest_binding_suggest(zest_binding *binding, const size_t global[3],
                                 uint32_t out_size[3]);

/* Gives the handle the launch's state, as an append does. */
ur_result_t zest_launch_bind(const zest_launch *launch);

/* How many of the launch's work-groups can run together. */
ur_result_t zest_launch_cooperative_limit(const zest_launch *launch, uint32_t *out_limit);

ur_result_t zest_launch_append(const zest_launch *launch, ze_command_list_handle_t list,
                               const zest_sync *sync);

/* A copy with its arguments and their bytes, in `payload`, which has zest_launch_size() bytes. */
size_t zest_launch_size(const zest_launch *launch);
zest_launch *zest_launch_copy(const zest_launch *launch, void *payload);

static inline bool zest_launch_is_empty(const zest_launch *launch) {
    return !launch->shape.groups[0];
}

/* What Level Zero takes for the argument's value. */
static inline const void *zest_argument_value(const zest_argument *argument) {
    if (argument->kind == ZEST_ARGUMENT_BYTES) return argument->bytes;
    return argument->kind == ZEST_ARGUMENT_LOCAL ? NULL : &argument->word;
}

bool zest_arguments_equal(const zest_argument *a, const zest_argument *b);

/* Copies an argument over one that owns its bytes. False if memory ran out, which leaves it unset.
 */
bool zest_argument_assign(zest_argument *owner, const zest_argument *value);
void zest_argument_clear(zest_argument *owner);
