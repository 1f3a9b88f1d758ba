# What every part needs: the oneAPI runtime, Level Zero and the SPIR-V headers.
find_package(Threads REQUIRED)

find_path(ZEST_UR_INCLUDE ur_api_funcs.def PATH_SUFFIXES sycl HINTS $ENV{CMPLR_ROOT}/include REQUIRED)
find_library(ZEST_UR_LOADER ur_loader HINTS $ENV{CMPLR_ROOT}/lib REQUIRED)
cmake_path(GET ZEST_UR_LOADER PARENT_PATH ZEST_ONEAPI_LIB)
cmake_path(GET ZEST_ONEAPI_LIB PARENT_PATH ZEST_ONEAPI)
add_library(ur_headers INTERFACE)
target_include_directories(ur_headers SYSTEM INTERFACE ${ZEST_UR_INCLUDE})

find_path(ZEST_LEVEL_ZERO_INCLUDE level_zero/ze_ddi_common.h REQUIRED)
find_library(ZEST_LEVEL_ZERO_LOADER NAMES libze_loader.so.1 REQUIRED)
add_library(level_zero_headers INTERFACE)
target_include_directories(level_zero_headers SYSTEM INTERFACE ${ZEST_LEVEL_ZERO_INCLUDE})

find_path(ZEST_SPIRV_INCLUDE spirv/unified1/spirv.h REQUIRED)
add_library(spirv_headers INTERFACE)
target_include_directories(spirv_headers SYSTEM INTERFACE ${ZEST_SPIRV_INCLUDE})
