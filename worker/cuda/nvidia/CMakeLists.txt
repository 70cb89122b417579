# Only the toolkit's headers are used here. The module loads NVIDIA's libraries at run time, so that
# it can say which of them is missing.
find_package(CUDAToolkit 12.4 QUIET)
find_path(PARARUBY_NVRTC_HEADERS nvrtc.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
if(NOT CUDAToolkit_FOUND OR NOT PARARUBY_NVRTC_HEADERS)
  message(STATUS "No CUDA Toolkit 12.4 or later with NVRTC was found, so this build is for CPUs only")
  return()
endif()
message(STATUS "Building for GPUs with CUDA ${CUDAToolkit_VERSION}")

add_library(pararuby_nvidia STATIC api.cpp compiler.cpp context.cpp devices.cpp)
target_include_directories(pararuby_nvidia SYSTEM PUBLIC "${PARARUBY_NVRTC_HEADERS}")
target_compile_definitions(pararuby_nvidia PRIVATE PARARUBY_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
target_link_libraries(pararuby_nvidia PUBLIC ${CMAKE_DL_LIBS})

add_library(pararuby_cuda MODULE vendor.cpp)
target_link_libraries(pararuby_cuda PRIVATE pararuby_nvidia)
