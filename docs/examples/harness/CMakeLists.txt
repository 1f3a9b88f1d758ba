cmake_minimum_required(VERSION 3.20)
project(harness C)

find_package(zest REQUIRED)
add_executable(harness harness.c)
target_link_libraries(harness PRIVATE zest::ur)
