# The plugin's suites. Each runs on every device, with the driver's extensions and without them.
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
endfunction()

zest_kernel(ur_launches launches.cl)
foreach(name devices queues events interop launches graphs random_graphs mapping)
  zest_ur_suite(${name} ur_launches)
endforeach()

add_subdirectory(memory)
