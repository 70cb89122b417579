find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull)

# Optimising it would double its compile time, and it only reads the flags.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_library(pararuby_server STATIC data_folder.cpp flags.cpp heap.cpp gather.cpp peers.cpp server.cpp
            service.cpp session.cpp sessions.cpp)
pararuby_use_service(pararuby_server)

add_executable(pararuby-worker init.cpp main.cpp metrics.cpp tether.cpp)
target_link_libraries(pararuby-worker PRIVATE pararuby_server CLI11::CLI11 spdlog::spdlog
                      PkgConfig::prometheus)
set_target_properties(pararuby-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PARARUBY_OUTPUT_DIR}")
