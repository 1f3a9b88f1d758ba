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

# The validation layer would answer some of these misuses itself.
foreach(name devices engines events lists memory modules)
  zest_device_test(driver_${name} NO_VALIDATION COMMAND ./driver_${name} ENVIRONMENT ZEST_LOG=quiet)
endforeach()
zest_device_test(driver_exit NO_VALIDATION COMMAND ./driver_engines exit)
zest_device_test(driver_settings NO_VALIDATION COMMAND ./driver_settings
                 ENVIRONMENT ZEST_LOG=quiet ZEST_HIDE_EXTENSIONS=1 ZEST_IMITATE_INTEL=1)
