zest_kernel(memory_program program.spvasm)
set(kernels memory_program)
foreach(name caller callee stores assembly)
  zest_kernel(memory_${name} ${name}.cl)
  list(APPEND kernels memory_${name})
endforeach()

add_library(ur_memory_support STATIC support.c)
target_link_libraries(ur_memory_support PUBLIC ur_fixture)
add_library(ur_altered_driver OBJECT altered_driver.c)
target_link_libraries(ur_altered_driver PUBLIC level_zero_headers ${CMAKE_DL_LIBS})
set_target_properties(ur_altered_driver PROPERTIES C_VISIBILITY_PRESET default)

foreach(name usm transfer buffer program conformance)
  zest_ur_suite(${name} ${kernels})
  target_link_libraries(ur_${name} PRIVATE ur_memory_support ur_altered_driver)
endforeach()

zest_device_test(ur_transfer_byte_fills COMMAND ./ur_transfer LABELS ur
                 ENVIRONMENT TEST_DEVICE=discrete,byte_fills)
zest_device_test(ur_buffer_discrete COMMAND ./ur_buffer LABELS ur DEVICES cpu
                 ENVIRONMENT TEST_DEVICE=discrete)
zest_device_test(ur_buffer_no_peers COMMAND ./ur_buffer LABELS ur DEVICES cpu
                 ENVIRONMENT TEST_DEVICE=discrete,no_peers)
foreach(name usm program)
  zest_device_test(ur_${name}_low_limit COMMAND ./ur_${name} LABELS ur DEVICES cpu
                   ENVIRONMENT TEST_DEVICE=low_limit)
endforeach()

zest_sycl_program(sycl_memory sycl.cpp)
# The SYCL runtime never releases the event of an async_malloc, which the leak check would report.
zest_device_test(sycl_memory NO_VALIDATION COMMAND ./sycl_memory)
zest_device_test(sycl_persistent_cache NO_VALIDATION
                 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/persistent-cache ./sycl_memory)
