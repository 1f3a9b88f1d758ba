zest_kernel(spirv_named_sizes named_sizes.spvasm)
foreach(name markers clusters parameters library)
  zest_kernel(spirv_${name} ${name}.cl)
endforeach()
set(kernels spirv_named_sizes spirv_markers spirv_clusters spirv_parameters spirv_library)

zest_c_program(spirv_prepare SOURCES prepare.c LIBRARIES zest_spirv KERNELS ${kernels})
zest_test(spirv_prepare COMMAND ./spirv_prepare)

find_program(ZEST_SPIRV_VAL spirv-val REQUIRED)
foreach(name named_sizes markers clusters)
  zest_test(spirv_valid_${name} LABELS tools
            COMMAND bash -o pipefail -c "./spirv_prepare ${name} | \"$0\" -" ${ZEST_SPIRV_VAL})
endforeach()

zest_c_program(spirv_run SOURCES run.c LIBRARIES ur_memory_support KERNELS ${kernels})
zest_device_test(spirv_run COMMAND ./spirv_run LABELS ur)
zest_device_test(spirv_run_plain COMMAND ./spirv_run LABELS ur ENVIRONMENT ZEST_HIDE_EXTENSIONS=1)
zest_device_test(spirv_run_like_intel COMMAND ./spirv_run LABELS ur DEVICES cpu
                 ENVIRONMENT ZEST_HIDE_EXTENSIONS=1 ZEST_IMITATE_INTEL=1)
