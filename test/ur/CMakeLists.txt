# The plugin's suites. Each runs on every device, with the driver's extensions and without them,
# and on the CPU under the rules of Intel's driver.
add_library(ur_fixture STATIC fixture/fixture.c fixture/launching.c fixture/spy.c)
target_include_directories(ur_fixture SYSTEM PUBLIC ${ZEST_CMOCKA_INCLUDE})
target_link_libraries(ur_fixture PUBLIC ur_headers level_zero_headers ${ZEST_UR_LOADER}
                      ${ZEST_LEVEL_ZERO_LOADER})

# build/test/ur_NAME from NAME.c. Further arguments are the modules that it needs.
function(zest_ur_suite name)
  zest_c_program(ur_${name} SOURCES ${name}.c LIBRARIES ur_fixture KERNELS ${ARGN})
  zest_device_test(ur_${name} COMMAND ./ur_${name} LABELS ur)
  zest_device_test(ur_${name}_plain COMMAND ./ur_${name} LABELS ur
                   ENVIRONMENT ZEST_HIDE_EXTENSIONS=1)
  zest_device_test(ur_${name}_strict COMMAND ./ur_${name} DEVICES cpu
                   ENVIRONMENT ZEST_IMITATE_INTEL=1)
endfunction()

zest_kernel(ur_launches launches.cl)
foreach(name devices queues events interop launches graphs random_graphs mapping)
  zest_ur_suite(${name} ur_launches)
endforeach()

# The loader then calls through each handle's tables, as it does with several adapters.
zest_device_test(ur_interop_through_handles COMMAND ./ur_interop DEVICES cpu
                 ENVIRONMENT UR_ENABLE_LOADER_INTERCEPT=1)

add_subdirectory(memory)

zest_c_program(ur_process SOURCES process.c LIBRARIES ur_fixture KERNELS ur_launches)
if(ZEST_SANITIZE)
  set(launches 20000) # sanitizers keep freed memory for a while
else()
  set(launches 10000000)
endif()
foreach(hidden 0 1)
  if(hidden AND NOT ZEST_SANITIZE)
    set(launches 1000000)
  endif()
  foreach(action exit release-at-exit "endure;${launches}")
    list(GET action 0 name)
    # CUDA shuts down before the exit handlers that are older than its start.
    set(devices cpu nvidia)
    if(name STREQUAL release-at-exit)
      set(devices cpu)
    endif()
    zest_device_test(ur_${name}_hide_${hidden} NO_VALIDATION DEVICES ${devices}
                     COMMAND ./ur_process ${action} ENVIRONMENT ZEST_HIDE_EXTENSIONS=${hidden})
  endforeach()
endforeach()

add_library(ur_later_loader SHARED later_loader.c)
target_link_libraries(ur_later_loader PRIVATE ur_headers)
set_target_properties(ur_later_loader PROPERTIES OUTPUT_NAME ur_loader SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${ZEST_TEST_DIR}/later_release)
zest_c_program(ur_load_plugin SOURCES load_plugin.c LIBRARIES ur_headers ${CMAKE_DL_LIBS})
add_dependencies(ur_load_plugin ur_later_loader)
zest_test(ur_start_up COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/start-up $<TARGET_FILE:zest>
          $<TARGET_FILE:ur_adapter_zest> $<TARGET_FILE:ur_later_loader>)
