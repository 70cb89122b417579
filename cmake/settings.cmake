# Settings that every target shares. Nothing here depends on the build machine's processor:
# kernels are compiled for it at run time.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The output folder can be moved, as a bundle of gems often is.
set(CMAKE_BUILD_RPATH "$ORIGIN;$ORIGIN/..")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PARARUBY_OUTPUT_DIR}")
# A change inside a shared library needs no relink of what uses it.
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

# The hot loops are in generated kernels, so a source build trades the last of the engine's own speed
# for a quick install.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O1)
  add_compile_definitions(NDEBUG)
endif()
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-semantic-interposition -fno-plt
                    $<$<COMPILE_LANGUAGE:CXX>:-fvisibility-inlines-hidden>)
# GCC takes the unused room of a SmallVector for a value.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
add_compile_definitions(PARARUBY_VENDOR_PREFIX="${PARARUBY_VENDOR_PREFIX}")
include_directories("${PROJECT_SOURCE_DIR}")

# Most of a file's compile time goes on templates that its neighbours instantiate too. A target is
# one unit, but for those of pararuby_library, which have one for each folder.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(CMAKE_UNITY_BUILD)
  # GCC takes each source of a unit for a header.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Sets `variable` to the C++ sources in the given folders, which are relative to the caller's.
function(pararuby_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Parsing the protocol's headers is most of a file's compile time, so it is done once.
function(pararuby_use_protocol target)
  target_link_libraries(${target} PUBLIC pararuby_proto)
  target_precompile_headers(${target} REUSE_FROM pararuby_proto)
  set_target_properties(${target} PROPERTIES DEFINE_SYMBOL "")
endfunction()

# A shared library of the sources in FOLDERS and any SOURCES, on top of the libraries that it USES.
function(pararuby_library target)
  cmake_parse_arguments(PARSE_ARGV 1 its "" "" "FOLDERS;SOURCES;USES")
  pararuby_sources(sources ${its_FOLDERS})
  add_library(${target} SHARED ${sources} ${its_SOURCES})
  pararuby_use_protocol(${target})
  target_link_libraries(${target} PUBLIC ${its_USES})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()
