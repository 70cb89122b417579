# The messages live in this one shared object: a second copy would abort the process.
find_package(Protobuf REQUIRED)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET GLOBAL protobuf absl_inlined_vector)

set(protos pararuby/v1/kernel.proto pararuby/v1/raw.proto pararuby/v1/task.proto)
list(TRANSFORM protos REPLACE "(.+)\\.proto" "${CMAKE_CURRENT_BINARY_DIR}/\\1.pb.cc"
     OUTPUT_VARIABLE sources)
list(TRANSFORM sources REPLACE "\\.cc$" ".h" OUTPUT_VARIABLE headers)
add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc "--cpp_out=${CMAKE_CURRENT_BINARY_DIR}" ${protos}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  DEPENDS ${protos})

add_library(pararuby_proto SHARED ${sources} ${headers})
# The generated files all have the same private names.
set_target_properties(pararuby_proto PROPERTIES DEFINE_SYMBOL "" UNITY_BUILD OFF)
target_include_directories(pararuby_proto SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(pararuby_proto PUBLIC PkgConfig::protobuf Threads::Threads)
target_precompile_headers(pararuby_proto PRIVATE
  <algorithm> <filesystem> <functional> <map> <memory> <optional> <span> <stop_token>
  <unordered_map> <absl/container/inlined_vector.h> <pararuby/v1/task.pb.h>)
