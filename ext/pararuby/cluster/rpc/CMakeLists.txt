# pararuby_remote is all that the extension links. It loads pararuby_grpc, and gRPC, on demand.
add_library(pararuby_grpc MODULE client.cpp contact.cpp diagnosis.cpp link.cpp links.cpp
            poller.cpp remote_worker.cpp)
pararuby_use_service(pararuby_grpc)
target_link_libraries(pararuby_grpc PRIVATE pararuby_allocator)

add_library(pararuby_remote SHARED module.cpp)
pararuby_use_protocol(pararuby_remote)
pkg_check_modules(grpc_core REQUIRED grpc)
target_compile_definitions(pararuby_remote PRIVATE PARARUBY_GRPC_CORE="${grpc_core_VERSION}")
target_link_libraries(pararuby_remote PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(pararuby_remote pararuby_grpc)
