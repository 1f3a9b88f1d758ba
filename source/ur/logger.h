/* Unified Runtime's ways to see messages: UR_LOG_LEVEL_ZERO and the adapter's callback.
 * Safe from any thread. */
#pragma once

#include <stdbool.h>

/* Reads the variable, once. False if its value is bad, which has then been reported. */
bool zest_logger_start(void);

/* Says why the plugin will not start. This is always printed: runtimes drop such an adapter in
 * silence, and there is then no handle to ask for the last error. */
void zest_logger_refuse(const char *reason);
