/* The one adapter, and the platforms that it finds. Safe from any thread. */
#pragma once

#include "ur/platform.h"

ur_adapter_handle_t zest_adapter(void);

/* Starts Level Zero on the first call. The array is never freed. */
ur_result_t zest_adapter_platforms(zest_platform *const **out_platforms, uint32_t *out_count);
