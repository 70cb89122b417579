find_package(OpenSSL 3 REQUIRED)
find_package(Protobuf REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/pararuby/v1/worker")
set(generated ${generated}.pb.cc ${generated}.pb.h ${generated}.grpc.pb.cc ${generated}.grpc.pb.h)
add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc "--cpp_out=${CMAKE_CURRENT_BINARY_DIR}"
          "--grpc_out=${CMAKE_CURRENT_BINARY_DIR}" "--plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}"
          pararuby/v1/worker.proto
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/proto"
  DEPENDS "${PROJECT_SOURCE_DIR}/proto/pararuby/v1/worker.proto")
file(CONFIGURE OUTPUT pararuby/version.h
     CONTENT "#pragma once\n\ninline constexpr const char* kParaRubyVersion = ${pararuby_version};\n")

# What the daemon and its clients share. The service's generated code lives here alone, apart from
# pararuby_proto, so that a program that stays in one process never loads gRPC.
add_library(pararuby_service SHARED ${generated} resolver.cpp wire.cpp key.cpp)
set_target_properties(pararuby_service PROPERTIES DEFINE_SYMBOL "")
target_include_directories(pararuby_service SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(pararuby_service PUBLIC pararuby_proto PkgConfig::grpc OpenSSL::SSL)
target_precompile_headers(pararuby_service PRIVATE
  <condition_variable> <filesystem> <span> <stop_token> <thread> <grpcpp/grpcpp.h>
  <pararuby/v1/worker.grpc.pb.h>)

# Like pararuby_use_protocol, for a target that includes gRPC.
function(pararuby_use_service target)
  target_link_libraries(${target} PUBLIC pararuby_service pararuby_worker)
  target_precompile_headers(${target} REUSE_FROM pararuby_service)
  set_target_properties(${target} PROPERTIES DEFINE_SYMBOL "")
endfunction()
