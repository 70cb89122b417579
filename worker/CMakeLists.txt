pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy-contrib)

file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/kernels/*.h")
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${embedded}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/emit/embed.cmake"
  DEPENDS emit/embed.cmake ${kernel_headers}
  VERBATIM)

pararuby_library(pararuby_worker
  FOLDERS . emit execute interface linalg raw sort store
          cpu cpu/compile cpu/emit cpu/run cpu/sinks
          cuda cuda/compile cuda/driver cuda/emit cuda/memory cuda/run cuda/sinks
  SOURCES "${embedded}"
  USES pararuby_ir)
target_link_libraries(pararuby_worker PRIVATE PkgConfig::Highway ${CMAKE_DL_LIBS})
# Their loops go over every element. GCC crashes on headers precompiled at another level.
set_source_files_properties(sort/leaf.cpp sort/partition.cpp sort/sample_sort.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(linalg/rows.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

if(PARARUBY_LLVM)
  add_subdirectory(cpu/clang)
endif()
add_subdirectory(cpu/math)
add_subdirectory(cuda/nvidia)
add_subdirectory(raw/helper)
add_subdirectory(rpc)
add_subdirectory(daemon)
