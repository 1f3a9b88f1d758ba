set(libraries level_zero_headers spirv_headers ${ZEST_LEVEL_ZERO_LOADER})
zest_c_program(cpu_vectoriser SOURCES vectoriser.c generate.c interpret.c assemble.c device.c
  LIBRARIES ${libraries})
foreach(suite math paths)
  zest_kernel(cpu_${suite} ${suite}.cl)
  zest_c_program(cpu_${suite} SOURCES ${suite}.c device.c LIBRARIES ${libraries}
    KERNELS cpu_${suite})
endforeach()

# An instruction set that the host lacks runs as the best that it has.
set(seed 1)
foreach(isa avx512 avx2 sse4 sse2)
  set(options DEVICES cpu ENVIRONMENT ZEST_CPU_ISA=${isa})
  zest_device_test(vectoriser.${isa} ${options} COMMAND $<TARGET_FILE:cpu_vectoriser> ${seed} 30)
  zest_device_test(inline_math.${isa} ${options} COMMAND $<TARGET_FILE:cpu_math>)
  zest_device_test(paths.${isa} ${options} COMMAND $<TARGET_FILE:cpu_paths>)
  math(EXPR seed "${seed} + 1000")
endforeach()
