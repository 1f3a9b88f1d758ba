# CUDA is needed only to build: libdevice is embedded, and libcuda.so.1 is opened at run time.
find_path(ZEST_CUDA_INCLUDE cudaTypedefs.h PATH_SUFFIXES targets/x86_64-linux/include
          HINTS ${CMAKE_PREFIX_PATH} PATHS $ENV{CUDA_HOME} /usr/local/cuda REQUIRED)
find_file(ZEST_LIBDEVICE libdevice.10.bc PATH_SUFFIXES nvvm/libdevice
          HINTS ${CMAKE_PREFIX_PATH} PATHS $ENV{CUDA_HOME} /usr/local/cuda REQUIRED)

file(GLOB codegen_sources CONFIGURE_DEPENDS codegen/*.c)
add_library(zest_cuda_codegen STATIC ${codegen_sources})
target_compile_definitions(zest_cuda_codegen PRIVATE ZEST_LIBDEVICE="${ZEST_LIBDEVICE}")
target_link_libraries(zest_cuda_codegen PUBLIC zest_compiler)

set(builtins ${CMAKE_CURRENT_SOURCE_DIR}/builtins.ptx)
set_source_files_properties(builtins.c PROPERTIES OBJECT_DEPENDS ${builtins})
file(GLOB device_sources CONFIGURE_DEPENDS *.c)
add_library(zest_cuda OBJECT ${device_sources})
target_compile_definitions(zest_cuda PRIVATE ZEST_BUILTINS="${builtins}")
target_include_directories(zest_cuda SYSTEM PRIVATE ${ZEST_CUDA_INCLUDE})
target_link_libraries(zest_cuda PUBLIC zest_cuda_codegen)
target_link_libraries(ze_zest PRIVATE zest_cuda)
