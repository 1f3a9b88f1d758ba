foreach(name everyday queue_index sub_groups named_sub_groups work_group_size clusters graph_update)
  zest_sycl_program(sycl_${name} ${name}.cpp)
  zest_device_test(sycl_${name} COMMAND ./sycl_${name})
endforeach()
foreach(name everyday queue_index sub_groups named_sub_groups work_group_size graph_update)
  zest_device_test(sycl_${name}.no_extensions COMMAND ./sycl_${name}
                   ENVIRONMENT ZEST_HIDE_EXTENSIONS=1)
endforeach()
# One kernel is refused here, after which the SYCL runtime itself leaks the program.
zest_device_test(sycl_clusters.no_extensions NO_VALIDATION COMMAND ./sycl_clusters
                 ENVIRONMENT ZEST_HIDE_EXTENSIONS=1)
zest_device_test(sycl_named_sub_groups.primary_by_default COMMAND ./sycl_named_sub_groups
                 ENVIRONMENT ZEST_PRIMARY_BY_DEFAULT=1)

zest_sycl_program(sycl_exit exit.cpp)
zest_device_test(sycl_exit NO_VALIDATION COMMAND ./sycl_exit)

zest_sycl_program(sycl_interop interop.cpp -isystem ${ZEST_LEVEL_ZERO_INCLUDE} ${ZEST_LEVEL_ZERO_LOADER})
zest_device_test(sycl_interop COMMAND ./sycl_interop)
zest_device_test(sycl_interop.no_extensions COMMAND ./sycl_interop ENVIRONMENT ZEST_HIDE_EXTENSIONS=1)

zest_sycl_program(sycl_overrun overrun.cpp -Xarch_device -fsanitize=address)
zest_device_test(sycl_overrun.absent DEVICES cpu NO_VALIDATION COMMAND ./sycl_overrun)
zest_device_test(sycl_overrun.reported DEVICES cpu NO_VALIDATION COMMAND ./sycl_overrun too-far)
set_tests_properties(cpu.sycl_overrun.reported PROPERTIES
                     PASS_REGULAR_EXPRESSION "out-of-bounds-access.*WRITE of size 4.*GID.63,")
