include_directories(.)

# LLVM is linked statically with its own C++ runtime, all hidden: the process may hold other copies.
find_program(ZEST_LLVM_CONFIG NAMES llvm-config-21 llvm-config REQUIRED)
function(zest_llvm_config variable)
  execute_process(COMMAND ${ZEST_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output
                  COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output UNIX_COMMAND "${output}")
  set(${variable} ${output} PARENT_SCOPE)
endfunction()
zest_llvm_config(llvm_include --includedir)
zest_llvm_config(llvm_lib --libdir)
zest_llvm_config(llvm_archives --link-static --libfiles x86codegen x86asmparser nvptx orcjit passes
                 bitreader bitwriter linker)
file(GLOB llvm_gcc_lib ${llvm_lib}/gcc/*/*)
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name= OUTPUT_VARIABLE host_gcc_lib
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_library(ZEST_STDCXX libstdc++.a HINTS ${llvm_gcc_lib} ${host_gcc_lib} NO_CMAKE_PATH REQUIRED)
find_library(ZEST_ZLIB libz.a REQUIRED)
find_library(ZEST_ZSTD libzstd.a REQUIRED)
# Debian 12's ld links an LLVM that crashes in the NVPTX target.
find_program(ZEST_LLD ld.lld HINTS ${ZEST_ONEAPI}/bin/compiler REQUIRED)
cmake_path(GET ZEST_LLD PARENT_PATH lld_folder)

add_library(llvm INTERFACE)
target_include_directories(llvm SYSTEM INTERFACE ${llvm_include})
target_link_libraries(llvm INTERFACE ${llvm_archives} ${ZEST_ZLIB} ${ZEST_ZSTD} ${ZEST_STDCXX} m)
target_link_options(llvm INTERFACE -B${lld_folder} -fuse-ld=lld LINKER:--gc-sections
                    $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>:LINKER:--exclude-libs,ALL>)

add_subdirectory(compiler)
add_subdirectory(driver)
add_subdirectory(cpu)
add_subdirectory(cuda)
