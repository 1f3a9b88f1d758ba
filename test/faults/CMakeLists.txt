# A wrapper for each Level Zero function, which the program exports in front of the loader's.
file(READ ${ZEST_LEVEL_ZERO_INCLUDE}/level_zero/ze_api.h header)
string(REGEX MATCHALL "ZE_APICALL\nze[A-Za-z0-9]+" functions "${header}")
list(TRANSFORM functions REPLACE "ZE_APICALL\n(.+)" "X(\\1)\n")
list(JOIN functions "" functions)
file(CONFIGURE OUTPUT level_zero_functions.def CONTENT "${functions}")

# Where the driver's C functions lie: the symbols that start with a small letter.
set(list ${ZEST_TEST_DIR}/driver_functions.txt)
add_custom_command(OUTPUT ${list} DEPENDS ze_zest VERBATIM
  COMMAND ${CMAKE_NM} -S --defined-only $<TARGET_FILE:ze_zest> | grep " [tT] [a-z]" > ${list})

zest_kernel(faults faults.cl)
zest_c_program(fault_trials SOURCES faults.c inject.c typical_run.c ${list} KERNELS faults
               LIBRARIES ur_headers ${ZEST_UR_LOADER} ${CMAKE_DL_LIBS})
target_include_directories(fault_trials PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(fault_trials PROPERTIES ENABLE_EXPORTS ON)

# The sanitizers replace malloc, as this program does. It counts leaks itself.
if(NOT ZEST_SANITIZE)
  zest_device_test(faults NO_VALIDATION DEVICES cpu COMMAND ./fault_trials)
  zest_device_test(faults.no_extensions NO_VALIDATION DEVICES cpu COMMAND ./fault_trials
                   ENVIRONMENT ZEST_HIDE_EXTENSIONS=1)
endif()
