add_executable(zest)
zest_add_folder(zest)
target_link_libraries(zest PRIVATE zest_base level_zero_headers)
set_target_properties(zest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# In the build folder, `zest run` lends programs the oneAPI runtime that Zest was built against.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/zest)
file(CREATE_LINK ${ZEST_ONEAPI_LIB} ${PROJECT_BINARY_DIR}/lib/zest/runtime SYMBOLIC)
