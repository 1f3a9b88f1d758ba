find_path(ZEST_FFI_INCLUDE ffi.h REQUIRED)
find_library(ZEST_FFI libffi.a REQUIRED)

zest_add_folder(ze_zest)
target_include_directories(ze_zest SYSTEM PRIVATE ${ZEST_FFI_INCLUDE})
target_link_libraries(ze_zest PRIVATE zest_compiler llvm ${ZEST_FFI})

# Only generated code calls SLEEF, so the linker has to be told to keep it.
find_library(ZEST_SLEEF sleef REQUIRED)
target_link_libraries(ze_zest PRIVATE -Wl,--push-state,--no-as-needed ${ZEST_SLEEF} -Wl,--pop-state)
