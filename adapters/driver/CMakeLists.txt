# The devices add their sources to this target.
add_library(ze_zest SHARED)
zest_add_folder(ze_zest)
target_link_libraries(ze_zest PRIVATE zest_base zest_spirv level_zero_headers ${CMAKE_DL_LIBS})
# The library is never unloaded, because its threads outlive the loader.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(ze_zest PRIVATE LINKER:-z,nodelete LINKER:--version-script=${exports})
set_property(TARGET ze_zest APPEND PROPERTY LINK_DEPENDS ${exports})
target_link_options(ze_zest PRIVATE LINKER:--wrap=__cxa_atexit) # see exit.c
