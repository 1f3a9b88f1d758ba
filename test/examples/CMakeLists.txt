# Every example of the manual is built and run.
set(examples ${PROJECT_SOURCE_DIR}/docs/examples)

zest_sycl_program(heat ${examples}/heat.cpp)
zest_device_test(example_heat COMMAND ./heat 203 50)

foreach(name queue_index work_group_size sub_groups clusters graph_update)
  zest_sycl_program(example_${name} ${examples}/${name}.cpp)
  zest_device_test(example_${name} COMMAND ./example_${name})
endforeach()

find_program(ZEST_MPIRUN mpirun REQUIRED)
find_library(ZEST_MPI mpi REQUIRED)
find_path(ZEST_MPI_INCLUDE mpi.h REQUIRED)
zest_sycl_program(halo ${examples}/halo.cpp -idirafter ${ZEST_MPI_INCLUDE} ${ZEST_MPI})
zest_test(example_halo
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/two-ranks ${ZEST_MPIRUN} $<TARGET_FILE:zest> ./halo)

zest_c_program(example_harness SOURCES ${examples}/harness/harness.c
               LIBRARIES ur_headers ${ZEST_UR_LOADER})
zest_device_test(example_harness COMMAND ./example_harness)

foreach(name sub_groups clusters)
  zest_kernel(example_${name} ${examples}/${name}.cl)
  zest_c_program(example_${name}_c SOURCES ${examples}/${name}.c KERNELS example_${name}
                 LIBRARIES ur_headers ${ZEST_UR_LOADER})
  zest_device_test(example_${name}_c COMMAND ./example_${name}_c)
endforeach()

add_library(example_c_kernels MODULE ${examples}/c_kernel_library.c)
set_target_properties(example_c_kernels PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${ZEST_KERNEL_DIR})
zest_c_program(example_c_kernel_harness SOURCES ${examples}/c_kernel_harness.c
               LIBRARIES ur_headers ${ZEST_UR_LOADER})
add_dependencies(example_c_kernel_harness example_c_kernels)
zest_device_test(example_c_kernels DEVICES cpu
                 COMMAND ./example_c_kernel_harness kernels/libexample_c_kernels.so)
zest_sycl_program(markov ${examples}/markov.cpp)
zest_device_test(example_markov COMMAND ./markov 3 4)

zest_kernel(example_scale ${examples}/scale.cl)
foreach(name queue_index work_group_size graph_update)
  zest_c_program(example_${name}_c SOURCES ${examples}/${name}.c KERNELS example_scale
                 LIBRARIES ur_headers ${ZEST_UR_LOADER})
  zest_device_test(example_${name}_c COMMAND ./example_${name}_c)
endforeach()
