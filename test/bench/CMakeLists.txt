# The programs behind scripts/bench. Each checks its results and prints rows of NAME VALUE UNIT.
add_custom_target(benchmarks)
set(ZEST_GROUP benchmarks)

zest_sycl_program(bench_submit submit.cpp)
zest_sycl_program(bench_kernels kernels.cpp -fsycl-device-code-split=per_kernel)

zest_kernel(bench_ur ur.cl)
zest_c_program(bench_ur SOURCES ur.c KERNELS bench_ur LIBRARIES ur_headers ${ZEST_UR_LOADER})

add_library(ze_idle SHARED idle_driver.c)
target_link_libraries(ze_idle PRIVATE level_zero_headers)
set_target_properties(ze_idle PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${ZEST_TEST_DIR})
add_dependencies(benchmarks ze_idle)
