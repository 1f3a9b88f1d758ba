add_library(fuzz_exercise OBJECT EXCLUDE_FROM_ALL exercise.c mutate.c
            ${PROJECT_SOURCE_DIR}/source/ur/program/binary.c)
target_link_libraries(fuzz_exercise PUBLIC zest_compiler)

zest_kernel(fuzz_library library.cl)
set(originals fuzz_library compiler_instructions compiler_linking_main compiler_print compiler_memory)
zest_c_program(mutation_test SOURCES mutation_test.c LIBRARIES fuzz_exercise KERNELS ${originals})
list(TRANSFORM originals REPLACE ".+" "kernels/\\0.spv")
zest_test(mutation COMMAND mutation_test ${originals})

if(ZEST_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer fuzzer.c)
  target_link_libraries(fuzzer PRIVATE fuzz_exercise)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
