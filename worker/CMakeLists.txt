find_package(TBB 2021.6 REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy-contrib)

file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/kernels/*.h")
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${embedded}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/codegen/embed.cmake"
  DEPENDS codegen/embed.cmake ${kernel_headers}
  VERBATIM)

pararuby_sources(sources . codegen cpu cpu/sinks cuda cuda/sinks linalg npy raw schedule schedule/policy sort store verify)
add_library(pararuby_worker SHARED ${sources} "${embedded}")
pararuby_use_protocol(pararuby_worker)
pararuby_group_by_folder(pararuby_worker)
target_link_libraries(pararuby_worker PRIVATE TBB::tbb PkgConfig::Highway ${CMAKE_DL_LIBS})
# Their loops go over every element. GCC crashes on headers precompiled at another level.
set_source_files_properties(sort/leaf.cpp sort/partition.cpp sort/sample_sort.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(linalg/rows.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

add_subdirectory(cpu/math)
add_subdirectory(cuda/nvidia)
add_subdirectory(raw/helper)
add_subdirectory(server)
