# The programs behind scripts/bench. Each checks its results and prints rows of NAME VALUE UNIT.
add_custom_target(benchmarks)
set(ZEST_GROUP benchmarks)

zest_sycl_program(bench_submit submit.cpp)
zest_sycl_program(bench_memory memory.cpp)
zest_sycl_program(bench_kernels kernels.cpp -fsycl-device-code-split=per_kernel)

zest_kernel(bench_ur ur.cl)
zest_c_program(bench_ur SOURCES ur.c KERNELS bench_ur LIBRARIES ur_headers ${ZEST_UR_LOADER})

add_library(ze_idle SHARED idle_driver.c)
target_link_libraries(ze_idle PRIVATE level_zero_headers)
set_target_properties(ze_idle PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${ZEST_TEST_DIR})
add_dependencies(benchmarks ze_idle)
# The peers in CUDA C need nvcc. Their division and square root are as fast as icpx's default.
zest_sycl_program(bench_gpu gpu.cpp)
find_program(ZEST_NVCC nvcc PATHS $ENV{CUDA_HOME}/bin /usr/local/cuda/bin NO_CMAKE_PATH)
if(ZEST_NVCC)
  foreach(name gpu markov)
    set(program ${ZEST_TEST_DIR}/bench_${name}_cuda)
    add_custom_command(OUTPUT ${program} DEPENDS ${name}.cu gpu.hpp cuda_check.cuh VERBATIM
      COMMAND ${ZEST_NVCC} -std=c++17 -O2 -arch=sm_90 -prec-div=false -prec-sqrt=false
              ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu -o ${program})
    add_custom_target(bench_${name}_cuda_program DEPENDS ${program})
    add_dependencies(benchmarks bench_${name}_cuda_program)
  endforeach()
endif()

zest_c_program(bench_level_zero SOURCES level_zero.c ../driver/fixture.c KERNELS driver_kernels
               LIBRARIES level_zero_headers ${ZEST_LEVEL_ZERO_LOADER})
