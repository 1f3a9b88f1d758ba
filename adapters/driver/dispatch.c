/* The library's exports: the functions through which the loader fetches our tables. */
#include "driver/entries.h"

/* X(name in the loader's functions, name in its types) */
#define TABLES(X)                                                                                  \
    X(Global, global)                                                                              \
    X(Driver, driver)                                                                              \
    X(Device, device)                                                                              \
    X(Context, context)                                                                            \
    X(CommandQueue, command_queue)                                                                 \
    X(CommandList, command_list)                                                                   \
    X(CommandListExp, command_list_exp)                                                            \
    X(Fence, fence)                                                                                \
    X(EventPool, event_pool)                                                                       \
    X(Event, event)                                                                                \
    X(Mem, mem)                                                                                    \
    X(VirtualMem, virtual_mem)                                                                     \
    X(PhysicalMem, physical_mem)                                                                   \
    X(Module, module)                                                                              \
    X(ModuleBuildLog, module_build_log)                                                            \
    X(Kernel, kernel)                                                                              \
    X(KernelExp, kernel_exp)

static struct {
#define X(Table, table) ze_##table##_dditable_t table;
    TABLES(X)
#undef X
} tables = {
#define X(table, slot, function) .table.pfn##slot = (function),
    ZEST_ENTRIES(X)
#undef X
};

/* An older loader's tables may be shorter than ours, and a newer one's only add slots. */
#define X(Table, table)                                                                            \
    ze_result_t zeGet##Table##ProcAddrTable(ze_api_version_t version,                              \
                                            ze_##table##_dditable_t *out_table) {                  \
        if (ZE_MAJOR_VERSION(version) != 1 || version < ZE_API_VERSION_1_12)                       \
            return zest_fail(ZE_RESULT_ERROR_UNSUPPORTED_VERSION,                                  \
                             "Zest needs a Level Zero loader for version 1.12 or later");          \
        *out_table = tables.table;                                                                 \
        return ZE_RESULT_SUCCESS;                                                                  \
    }
TABLES(X)
#undef X
