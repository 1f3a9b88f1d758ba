zest_test(command LABELS sycl
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command $<TARGET_FILE:zest> ${ZEST_ONEAPI}/bin ./sycl_everyday)
