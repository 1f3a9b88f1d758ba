add_library(zest_spirv STATIC)
zest_add_folder(zest_spirv)
target_link_libraries(zest_spirv PUBLIC zest_base spirv_headers)
