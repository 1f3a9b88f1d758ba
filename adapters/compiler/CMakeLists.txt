add_library(zest_compiler STATIC)
zest_add_folder(zest_compiler)
target_include_directories(zest_compiler PUBLIC ..)
target_link_libraries(zest_compiler PUBLIC zest_spirv llvm level_zero_headers)
# The kernel cache tells builds apart by this.
target_link_options(zest_compiler INTERFACE LINKER:--build-id=sha1)
