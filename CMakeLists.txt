cmake_minimum_required(VERSION 3.22)
project(pararuby LANGUAGES CXX C)

set(PARARUBY_RUBIES "" CACHE STRING
    "Ruby executables to build the extension for. With none, only the worker daemon is built.")
set(PARARUBY_OUTPUT_DIR "${PROJECT_BINARY_DIR}/native" CACHE PATH
    "Where the libraries and the worker daemon go.")
option(PARARUBY_TESTS "Build the GoogleTest suites." OFF)
set(PARARUBY_VENDOR_PREFIX "" CACHE STRING
    "For the prebuilt gem: what it puts before the names and symbols of the libraries that it holds.")
set(PARARUBY_LLVM "" CACHE PATH "For the prebuilt gem: the LLVM from which to build a compiler for kernels.")
option(CMAKE_UNITY_BUILD "Compile each folder as one unit, which makes a first build far quicker." ON)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lib/pararuby/version.rb)
file(STRINGS lib/pararuby/version.rb pararuby_version REGEX "VERSION = ")
string(REGEX MATCH "\".*\"" pararuby_version "${pararuby_version}")

include(cmake/settings.cmake)
include(cmake/sanitizers.cmake)

add_custom_target(pararuby_layers ALL VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -P "${PROJECT_SOURCE_DIR}/cmake/layers.cmake")

add_subdirectory(proto)
add_subdirectory(support)
add_subdirectory(ir)
add_subdirectory(worker)
if(PARARUBY_RUBIES)
  add_subdirectory(ext/pararuby)
endif()
if(PARARUBY_TESTS)
  enable_testing()
  add_subdirectory(test/cuda_driver)
  add_subdirectory(bench/split)
  add_subdirectory(bench/cluster)
  add_subdirectory(bench/floor)
  add_subdirectory(test/native)
  add_subdirectory(test/libfuzzer)
endif()
