# The programs behind scripts/bench. Each checks its results and prints rows of NAME VALUE UNIT.
add_custom_target(benchmarks)
set(ZEST_GROUP benchmarks)

zest_sycl_program(bench_submit submit.cpp)
zest_sycl_program(bench_kernels kernels.cpp -fsycl-device-code-split=per_kernel)
