add_executable(show-ir EXCLUDE_FROM_ALL show_ir.c)
set_target_properties(show-ir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ZEST_TEST_DIR})
target_link_libraries(show-ir PRIVATE zest_compiler)
