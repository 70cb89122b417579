find_package(TBB REQUIRED)

pararuby_sources(sources . codegen cpu schedule store verify)
add_library(pararuby_worker SHARED ${sources})
pararuby_use_protocol(pararuby_worker)
target_link_libraries(pararuby_worker PRIVATE TBB::tbb ${CMAKE_DL_LIBS})

add_subdirectory(server)
