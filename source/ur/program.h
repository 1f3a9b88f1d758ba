/* Programs: SPIR-V or native code, and a Level Zero module for each device that it is built for.
 * Safe from any thread. What these functions return lives as long as the program. */
#pragma once

#include "spirv/facts.h"
#include "zest/ur.h"

#include <level_zero/ze_api.h>

ur_context_handle_t zest_program_context(ur_program_handle_t program);

/* The executable module for a device, or for the nearest of its parents that has one.
 * NULL if there is none. */
ze_module_handle_t zest_program_module(ur_program_handle_t program, ur_device_handle_t device);

/* Facts about a kernel of that module. NULL if the name is unknown or the module did not come from
 * SPIR-V (C kernels, native handles), and then only the driver knows. Creating a kernel that has a
 * `refusal` must fail with it. */
const zest_kernel_facts *zest_program_kernel_facts(ur_program_handle_t program,
                                                   ur_device_handle_t device, const char *name);
