zest_c_program(cpu_vectoriser SOURCES vectoriser.c generate.c interpret.c assemble.c
  LIBRARIES level_zero_headers spirv_headers ${ZEST_LEVEL_ZERO_LOADER})

# Each instruction set gets its own kernels. One that the host lacks runs as the best that it has.
set(seed 1)
foreach(isa avx512 avx2 sse4 sse2)
  zest_device_test(vectoriser.${isa} DEVICES cpu ENVIRONMENT ZEST_CPU_ISA=${isa}
    COMMAND $<TARGET_FILE:cpu_vectoriser> ${seed} 30)
  math(EXPR seed "${seed} + 1000")
endforeach()
