/* Mutable lists: how a command id binds to the next launch. */
#pragma once

#include "driver/handle.h"

/* Before a launch is added to a mutable list: raises `*size` to fit every kernel that it may
 * become. Binding, after the step is added, then cannot fail. */
ze_result_t zest_mutable_prepare(zest_list *list, const zest_kernel *kernel, uint32_t *size);
void zest_mutable_bind(zest_list *list, const zest_kernel *kernel);

/* For appends that Intel's driver turns into kernels of its own, which would take the id. */
ze_result_t zest_mutable_refuse_pending_id(const zest_list *list);
