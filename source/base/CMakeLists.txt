add_library(zest_base STATIC)
zest_add_folder(zest_base)
target_link_libraries(zest_base PUBLIC Threads::Threads)
