# find_package(zest) defines:
#   zest::headers  <zest/...>, which is all that a SYCL program or a C kernel needs
#   zest::ur       the same with ur_api.h and the UR loader of the user's oneAPI, for C harnesses
#   zest::command  the zest command
if(TARGET zest::headers)
  return()
endif()
get_filename_component(_zest_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

find_path(ZEST_UR_INCLUDE ur_api.h PATH_SUFFIXES sycl HINTS "$ENV{CMPLR_ROOT}/include" ENV CPATH)
find_library(ZEST_UR_LOADER ur_loader HINTS "$ENV{CMPLR_ROOT}/lib" ENV LIBRARY_PATH)
if(NOT ZEST_UR_INCLUDE OR NOT ZEST_UR_LOADER)
  set(zest_FOUND FALSE)
  set(zest_NOT_FOUND_MESSAGE
      "Zest needs oneAPI 2025.3: source its setvars.sh, or add its prefix to CMAKE_PREFIX_PATH.")
  return()
endif()

add_library(zest::headers INTERFACE IMPORTED)
target_include_directories(zest::headers INTERFACE "${_zest_prefix}/include")

add_library(zest::ur INTERFACE IMPORTED)
target_include_directories(zest::ur INTERFACE "${ZEST_UR_INCLUDE}")
target_link_libraries(zest::ur INTERFACE zest::headers "${ZEST_UR_LOADER}")

add_executable(zest::command IMPORTED)
set_target_properties(zest::command PROPERTIES IMPORTED_LOCATION "${_zest_prefix}/bin/zest")
unset(_zest_prefix)
