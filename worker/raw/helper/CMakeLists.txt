# The process in which users' CUDA kernels are compiled and run. A worker finds it beside its own
# library. All but `main` is a library, for the tests.
pararuby_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(pararuby_raw STATIC ${sources})
pararuby_use_protocol(pararuby_raw)
target_link_libraries(pararuby_raw PUBLIC pararuby_worker)

add_executable(pararuby-raw-helper main.cpp)
target_link_libraries(pararuby-raw-helper PRIVATE pararuby_raw)
set_target_properties(pararuby-raw-helper PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PARARUBY_OUTPUT_DIR}")
