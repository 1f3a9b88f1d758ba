# Test programs go to build/test and modules to build/test/kernels. The target `tests` builds them,
# or the one that a folder names in ZEST_GROUP.
set(ZEST_TEST_DIR ${PROJECT_BINARY_DIR}/test)
set(ZEST_KERNEL_DIR ${ZEST_TEST_DIR}/kernels)
file(MAKE_DIRECTORY ${ZEST_KERNEL_DIR})
add_custom_target(tests ALL)
set(ZEST_GROUP tests)

# A cmocka program, build/test/NAME. It is registered with zest_test or zest_device_test.
function(zest_c_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;KERNELS")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${ZEST_TEST_DIR})
  target_include_directories(${name} SYSTEM PRIVATE ${ZEST_CMOCKA_INCLUDE})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} ${ZEST_CMOCKA} Threads::Threads m)
  foreach(kernel IN LISTS arg_KERNELS)
    add_dependencies(${name} kernel_${kernel})
  endforeach()
  add_dependencies(${ZEST_GROUP} ${name})
endfunction()

# build/test/kernels/NAME.spv from OpenCL C (.cl, with compiler flags) or SPIR-V assembly (.spvasm).
function(zest_kernel name source)
  cmake_path(ABSOLUTE_PATH source)
  set(module ${ZEST_KERNEL_DIR}/${name}.spv)
  if(source MATCHES "\\.spvasm$")
    add_custom_command(OUTPUT ${module} DEPENDS ${source} VERBATIM
      COMMAND ${ZEST_SPIRV_AS} --target-env spv1.4 ${source} -o ${module})
  else()
    add_custom_command(OUTPUT ${module} DEPENDS ${source} DEPFILE ${module}.d VERBATIM
      COMMAND ${ZEST_CLANG} -c -emit-llvm --target=spir64 -cl-std=CL2.0 -O2 ${ARGN} ${source}
              -MD -MF ${module}.d -MT ${module} -o ${module}.bc
      COMMAND ${ZEST_LLVM_SPIRV} --spirv-ext=+all,-SPV_KHR_untyped_pointers ${module}.bc -o ${module})
  endif()
  add_custom_target(kernel_${name} DEPENDS ${module})
  add_dependencies(${ZEST_GROUP} kernel_${name})
endfunction()

# build/test/NAME from one SYCL source, by the stock compiler. Further arguments are its flags.
function(zest_sycl_program name source)
  cmake_path(ABSOLUTE_PATH source)
  set(program ${ZEST_TEST_DIR}/${name})
  file(GLOB headers ${PROJECT_SOURCE_DIR}/include/zest/*.hpp ${CMAKE_CURRENT_SOURCE_DIR}/*.hpp)
  add_custom_command(OUTPUT ${program} DEPENDS ${source} ${headers} VERBATIM
    COMMAND ${ZEST_ICPX} -fsycl -O2 -Wall -Werror -Wno-deprecated-declarations
            -I${PROJECT_SOURCE_DIR}/include ${source} ${ARGN} -o ${program})
  add_custom_target(${name}_program DEPENDS ${program})
  if(NOT ZEST_SANITIZE)
    add_dependencies(${ZEST_GROUP} ${name}_program)
  endif()
endfunction()

# A test that needs no device. Exit status 77 means skipped. One that names a SYCL program gets the
# label `sycl`, which sanitizer runs leave out.
function(zest_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT;LABELS")
  foreach(word IN LISTS arg_COMMAND)
    cmake_path(GET word FILENAME program)
    if(TARGET ${program}_program)
      list(APPEND arg_LABELS sycl)
    endif()
  endforeach()
  add_test(NAME ${name} COMMAND ${arg_COMMAND} WORKING_DIRECTORY ${ZEST_TEST_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS "${arg_LABELS}"
    ENVIRONMENT "ZEST_CACHE_DIR=${ZEST_TEST_DIR}/cache;${arg_ENVIRONMENT}")
endfunction()

# Tests DEVICE.NAME, which run a command under `zest run --device DEVICE`, with --validate unless
# NO_VALIDATION is given. DEVICES defaults to cpu and nvidia; an absent device is a skip.
function(zest_device_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_VALIDATION" "" "COMMAND;ENVIRONMENT;LABELS;DEVICES")
  if(NOT arg_DEVICES)
    set(arg_DEVICES cpu nvidia)
  endif()
  if(NOT arg_NO_VALIDATION)
    list(PREPEND arg_COMMAND --validate)
  endif()
  foreach(device IN LISTS arg_DEVICES)
    zest_test(${device}.${name} ENVIRONMENT ${arg_ENVIRONMENT} LABELS ${device} ${arg_LABELS}
      COMMAND ${PROJECT_SOURCE_DIR}/test/on-device $<TARGET_FILE:zest> ${device} ${arg_COMMAND})
  endforeach()
endfunction()
