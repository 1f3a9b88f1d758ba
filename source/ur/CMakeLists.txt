add_library(ur_adapter_zest SHARED)
zest_add_folder(ur_adapter_zest)
target_link_libraries(ur_adapter_zest PRIVATE zest_base zest_spirv ur_headers level_zero_headers
                      ${ZEST_LEVEL_ZERO_LOADER} ${CMAKE_DL_LIBS})

# The entry points have the API's names but stay hidden, since the loader exports the same names.
target_compile_options(ur_adapter_zest PRIVATE -fno-plt
                       "-DUR_APIEXPORT=__attribute__((visibility(\"hidden\")))")
# The library is never unloaded, because its threads and exit handler may outlive the loader.
target_link_options(ur_adapter_zest PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
if(NOT ZEST_SANITIZE)
  set_target_properties(ur_adapter_zest PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()
