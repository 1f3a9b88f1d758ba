add_executable(zest)
zest_add_folder(zest)
set_target_properties(zest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
