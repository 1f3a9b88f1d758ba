# A relocatable prefix: every path in it is relative, so the libraries are always in lib/.
# They have one search path, built or installed: CMake pads a path that it will rewrite with an
# empty entry, which means the current folder. Only a build folder has zest/runtime.
set_target_properties(ur_adapter_zest PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH $ORIGIN/zest/runtime)
install(TARGETS zest RUNTIME DESTINATION bin)
install(TARGETS ur_adapter_zest LIBRARY DESTINATION lib)
install(DIRECTORY include/zest DESTINATION include)
install(FILES LICENSE README.md DESTINATION share/doc/zest)
install(DIRECTORY docs DESTINATION share/doc/zest)

if(ZEST_DRIVER)
  set_target_properties(ze_zest PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                        INSTALL_RPATH "$ORIGIN/zest;$ORIGIN/zest/runtime")
  install(TARGETS ze_zest LIBRARY DESTINATION lib)
  find_library(ZEST_BUNDLED_SLEEF libsleef.so.3 REQUIRED)
  file(REAL_PATH ${ZEST_BUNDLED_SLEEF} sleef)
  install(FILES ${sleef} DESTINATION lib/zest RENAME libsleef.so.3)
  find_path(ZEST_NOTICES sleef PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES share/zest-notices
            NO_DEFAULT_PATH DOC "The licences of the libraries that the driver bundles")
  if(ZEST_NOTICES)
    install(DIRECTORY ${ZEST_NOTICES}/ DESTINATION share/doc/zest/notices)
  endif()
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(zestConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(${CMAKE_CURRENT_LIST_DIR}/zest.pc.in zest.pc @ONLY)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/zestConfig.cmake ${PROJECT_BINARY_DIR}/zestConfigVersion.cmake
        DESTINATION lib/cmake/zest)
install(FILES ${PROJECT_BINARY_DIR}/zest.pc DESTINATION lib/pkgconfig)

# The manual page is the command's own help, so the two cannot differ.
add_custom_command(OUTPUT zest.1 DEPENDS zest ${CMAKE_CURRENT_LIST_DIR}/manual-page VERBATIM
                   COMMAND ${CMAKE_CURRENT_LIST_DIR}/manual-page $<TARGET_FILE:zest> zest.1)
add_custom_target(manual_page ALL DEPENDS zest.1)
add_dependencies(products manual_page)
install(FILES ${PROJECT_BINARY_DIR}/zest.1 DESTINATION share/man/man1)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME zest-${PROJECT_VERSION}-linux-x86_64)
include(CPack)
