cmake_minimum_required(VERSION 3.25)
project(zest VERSION 0.1.0 LANGUAGES C)

option(ZEST_DRIVER "Build the Level Zero driver, which needs LLVM" ON)
option(ZEST_TESTS "Build the tests, examples and benchmarks" ON)
set(ZEST_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE ZEST_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 -Wundef -Wno-missing-field-initializers)
if(ZEST_SANITIZE)
  add_compile_options(-g -fsanitize=${ZEST_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ZEST_SANITIZE})
endif()
include_directories(include source)

include(scripts/dependencies.cmake)

# Adds the C files of the current folder and its subfolders to a target.
function(zest_add_folder target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  target_sources(${target} PRIVATE ${sources})
endfunction()

add_subdirectory(source/base)
add_subdirectory(source/spirv)
add_subdirectory(source/ur)
add_subdirectory(source/cli)
if(ZEST_DRIVER)
  add_subdirectory(adapters)
endif()
if(ZEST_DRIVER AND ZEST_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
