find_package(TBB 2021.6 REQUIRED)

pararuby_library(pararuby_support FOLDERS . memory npy split)
target_link_libraries(pararuby_support PRIVATE TBB::tbb ${CMAKE_DL_LIBS})
