find_program(ZEST_PTXAS ptxas PATHS $ENV{CUDA_HOME}/bin /usr/local/cuda/bin REQUIRED)
find_program(ZEST_OFFLOAD_EXTRACT clang-offload-extract HINTS ${ZEST_ONEAPI}/bin/compiler REQUIRED)

# The oldest generation gets the variants for unusual launches, and the newest the usual one.
zest_c_program(cuda_ptx SOURCES ptx.c LIBRARIES zest_cuda_codegen)
set(assemble ${CMAKE_CURRENT_SOURCE_DIR}/assemble ${ZEST_PTXAS} ${ZEST_OFFLOAD_EXTRACT}
             ${PROJECT_SOURCE_DIR}/adapters/cuda/builtins.ptx)
zest_test(ptx.sm_70 COMMAND ${assemble} 70 7 LABELS sycl)
zest_test(ptx.sm_90 COMMAND ${assemble} 90 0 LABELS sycl)

zest_sycl_program(cuda_limits limits.cpp -fno-sycl-id-queries-fit-in-int)
zest_device_test(limits DEVICES nvidia COMMAND ./cuda_limits)
zest_device_test(fault DEVICES nvidia NO_VALIDATION COMMAND ./cuda_limits fault)
zest_device_test(exhaust DEVICES nvidia COMMAND ./cuda_limits exhaust)
set_tests_properties(nvidia.exhaust PROPERTIES RUN_SERIAL TRUE)
