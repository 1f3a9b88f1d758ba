/* What a kind of device gives the driver: facts, and one table of operations.
 * The driver checks all arguments first. Operations explain their failures with zest_fail.
 * They may come from any thread, and at once unless stated. Devices live as long as the process. */
#pragma once

#include "driver/command.h"

struct zest_library;
typedef struct zest_backend zest_backend;
typedef struct zest_physical zest_physical; /* each device defines it */

typedef struct zest_device_facts {
    char name[ZE_MAX_DEVICE_NAME];
    uint8_t uuid[ZE_MAX_DEVICE_UUID_SIZE];
    ze_device_type_t type;
    ze_device_property_flags_t flags; /* the driver adds SUBDEVICE */
    uint32_t vendor_id, device_id, clock_megahertz;
    ze_pci_address_ext_t pci;
    uint32_t compute_units, threads_per_unit, simd_width;
    uint32_t compute_engines, copy_engines;

    uint64_t memory_bytes, cache_bytes;
    uint32_t memory_megahertz, memory_bus_bits;
    size_t page_bytes;  /* the granularity of virtual and physical memory */
    bool system_memory; /* kernels can use memory that the driver did not allocate */
    bool host_atomics;  /* atomics on host and shared memory are atomic with the host's too */

    uint32_t max_group_size; /* in all */
    uint32_t max_group_sizes[3], max_group_counts[3];
    uint32_t max_local_bytes;
    uint32_t max_cluster_size;                       /* 0 if there are no clusters */
    uint32_t min_sub_group_size, max_sub_group_size; /* every power of two between them works */
    uint32_t primary_sub_group_size;
} zest_device_facts;

/* The first member of the backend's own device. */
typedef struct _ze_device_handle_t zest_device;
struct _ze_device_handle_t {
    const zest_backend *backend;
    zest_device_facts facts;
    zest_device **sub_devices; /* they share their parent's code and memory */
    uint32_t sub_device_count;

    /* The rest is the driver's. */
    struct _ze_driver_handle_t *driver;
    zest_device *parent; /* NULL if it is exposed as a root device */
    uint32_t position;   /* among its parent's sub-devices */
    _Atomic ze_result_t status;
};

/* The first member of the backend's own kernel. The backend fills in all but `info`. */
struct zest_code {
    const zest_kernel_info *info;
    uint32_t sub_group_size, max_group_size, private_bytes;
    bool checks_sizes; /* of arguments; callers can read those of a SPIR-V kernel from the module */
};

typedef struct zest_code_request {
    zest_program *program; /* outlives the code */
    size_t kernel;
    const zest_kernel_info *info;
    void *globals; /* the program's block in device memory, or NULL */
} zest_code_request;

typedef struct zest_stream_request {
    bool copy_only;
    ze_command_queue_priority_t priority;
} zest_stream_request;

struct zest_backend {
    /* Lists the root devices, in an array that is never freed. Called once, and cheap: whatever
     * can wait for first use does. With no device, zest_last_error() says why. */
    uint32_t (*discover)(zest_device *const **out_devices);

    /* Nanoseconds, on the clock that timestamp commands read. */
    ze_result_t (*read_clock)(zest_device *device, uint64_t *out_time);
    /* Whether kernels on `device` can use the device memory of another. NULL: always. */
    bool (*reaches)(zest_device *device, zest_device *peer);

    /* Memory. `alignment` is a power of two, 64 or more. Host memory serves every device of the
     * backend. Releasing must not wait for work that does not use the memory. */
    uint64_t (*free_bytes)(zest_device *device);
    ze_result_t (*allocate)(zest_device *device, ze_memory_type_t type, size_t size,
                            size_t alignment, void **out_memory);
    void (*release)(zest_device *device, ze_memory_type_t type, void *memory, size_t size);
    /* Copies host bytes to device memory that no work uses yet, and waits. */
    ze_result_t (*upload)(zest_device *device, void *to, const void *from, size_t size);
    /* May be NULL. Only for shared memory; it takes effect at once. */
    void (*advise)(zest_device *device, const void *start, size_t size, ze_memory_advice_t advice);

    /* Virtual memory, in multiples of facts.page_bytes. A new mapping allows no access.
     * `unmap` covers exactly one mapping, and `protect` lies within one. */
    ze_result_t (*reserve)(zest_device *device, const void *hint, size_t size, void **out_start);
    void (*unreserve)(zest_device *device, void *start, size_t size);
    ze_result_t (*physical_create)(zest_device *device, size_t size, zest_physical **out_physical);
    void (*physical_destroy)(zest_device *device, zest_physical *physical);
    ze_result_t (*map)(zest_device *device, void *start, size_t size, zest_physical *physical,
                       size_t offset);
    ze_result_t (*unmap)(zest_device *device, void *start, size_t size);
    ze_result_t (*protect)(zest_device *device, void *start, size_t size,
                           ze_memory_access_attribute_t access);

    /* Kernels. Code is destroyed only when no work uses it. */
    ze_result_t (*code_create)(zest_device *device, const zest_code_request *request,
                               zest_code **out_code);
    void (*code_destroy)(zest_device *device, zest_code *code);
    /* May be NULL. Does any compiling that the launch would do, so that its time excludes that.
     * A failure can wait for the launch itself. */
    void (*prepare)(zest_device *device, const zest_launch *launch);
    /* A size that divides the global size. The driver handles a required size itself. */
    void (*suggest_group_size)(zest_device *device, const zest_code *code,
                               const uint32_t global_size[3], uint32_t out_size[3]);
    uint32_t (*cooperative_limit)(zest_device *device, const zest_code *code, uint32_t group_size,
                                  uint32_t local_bytes);

    /* Streams run commands in order. The driver makes one when a list first has work, and keeps it
     * for later lists instead of destroying it, so its tickets rise for ever, from above 0. */
    ze_result_t (*stream_create)(zest_device *device, const zest_stream_request *request,
                                 zest_stream **out_stream);
    /* Starts a run that is not empty; one thread at a time for a stream. The run's bytes are reused
     * on return. The last ticket must be reached with no further call but `reached`.
     * If `reached` is NULL, the work is complete on return. Otherwise a pageable command comes as a
     * run of its own, after all earlier tickets are reached, and may block until it is complete.
     * After a failure the driver counts the run as complete and reports it at the next wait. */
    ze_result_t (*run)(zest_stream *stream, zest_run run);
    /* The greatest ticket known to be complete, with its writes visible to the host. It never
     * blocks, and the driver spins on it, also during `run`. With `check`, which the driver passes
     * every few tens of microseconds, it also looks for faults; a fault completes all work. */
    ze_result_t (*reached)(zest_stream *stream, bool check, uint64_t *out_ticket);
    /* May be NULL. Makes later runs wait on the device for an observed or last ticket that was
     * handed to another stream of this backend. False: the driver waits on the host instead. */
    bool (*follow)(zest_stream *stream, zest_stream *other, uint64_t ticket);

    /* May be NULL, and so may the graph. A graph is the device's own form of a replay's run, made
     * when the list is closed. An update follows mutation: only launches marked `changed` differ,
     * in any field. It may replace the graph. No replay of it is in flight during these calls. */
    ze_result_t (*graph_create)(zest_device *device, zest_run run, zest_graph **out_graph);
    ze_result_t (*graph_update)(zest_device *device, zest_run run, zest_graph **graph);
    void (*graph_destroy)(zest_device *device, zest_graph *graph);

    /* May be NULL. Loads a native binary that is not a saved zest_program, as kernels that need no
     * compiling. Bytes of another format give success and no library. */
    ze_result_t (*library_open)(zest_device *device, const void *bytes, size_t size,
                                struct zest_library **out_library);
    void (*library_close)(struct zest_library *library);
};

/* The first member of the backend's own library, which owns the kernels. */
typedef struct zest_library {
    zest_code **kernels;
    size_t kernel_count;
} zest_library;

extern const zest_backend zest_cpu_backend, zest_cuda_backend;
