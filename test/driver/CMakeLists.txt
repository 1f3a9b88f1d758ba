set(kernels)
foreach(name kernels importer exporter cluster)
  zest_kernel(driver_${name} ${name}.cl)
  list(APPEND kernels driver_${name})
endforeach()

foreach(name devices engines events lists memory modules settings)
  zest_c_program(driver_${name} SOURCES ${name}.c fixture.c KERNELS ${kernels}
                 LIBRARIES level_zero_headers ${ZEST_LEVEL_ZERO_LOADER})
endforeach()

foreach(name c_library FUTURE_VERSION BAD_SIGNATURE)
  add_library(driver_${name} MODULE c_library.c)
  target_compile_definitions(driver_${name} PRIVATE ${name})
  set_target_properties(driver_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${ZEST_KERNEL_DIR})
  add_dependencies(driver_modules driver_${name})
endforeach()

# The validation layer would answer some misuses itself, and counts them as leaks.
zest_device_test(driver_modules COMMAND ./driver_modules ENVIRONMENT ZEST_LOG=quiet)
foreach(name devices engines events lists memory)
  zest_device_test(driver_${name} NO_VALIDATION COMMAND ./driver_${name} ENVIRONMENT ZEST_LOG=quiet)
endforeach()
zest_device_test(driver_exit NO_VALIDATION COMMAND ./driver_engines exit)
zest_device_test(driver_settings NO_VALIDATION COMMAND ./driver_settings
                 ENVIRONMENT ZEST_LOG=quiet ZEST_HIDE_EXTENSIONS=1 ZEST_IMITATE_INTEL=1)

zest_test(neighbours LABELS sycl
          COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/neighbours $<TARGET_FILE:zest> ${ZEST_ONEAPI})

foreach(name everyday sub_groups work_group_size graph_update)
  foreach(adapter level_zero level_zero_v2)
    zest_device_test(sycl_${name}.intel_${adapter} NO_VALIDATION DEVICES cpu LABELS sycl
      ENVIRONMENT ZEST_CPU_AS_GPU=1
      COMMAND env UR_ADAPTERS_FORCE_LOAD=${ZEST_ONEAPI_LIB}/libur_adapter_${adapter}.so.0 ./sycl_${name})
  endforeach()
endforeach()

foreach(name everyday queue_index graph_update)
  zest_device_test(sycl_${name}.intel_limits DEVICES cpu LABELS sycl COMMAND ./sycl_${name}
                   ENVIRONMENT ZEST_IMITATE_INTEL=1)
endforeach()
zest_device_test(sycl_everyday.intel_limits.no_extensions DEVICES cpu LABELS sycl
  COMMAND ./sycl_everyday ENVIRONMENT ZEST_IMITATE_INTEL=1 ZEST_HIDE_EXTENSIONS=1)
