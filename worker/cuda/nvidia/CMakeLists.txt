# The module loads NVIDIA's libraries at run time, and needs none of their files to build.
add_library(pararuby_nvidia STATIC api.cpp blas.cpp compiler.cpp context.cpp devices.cpp toolkit.cpp)
target_link_libraries(pararuby_nvidia PUBLIC ${CMAKE_DL_LIBS})

add_library(pararuby_cuda MODULE vendor.cpp)
target_link_libraries(pararuby_cuda PRIVATE pararuby_nvidia)

# CUB's sort is the only code that nvcc compiles. The host sorts where it is missing, so an nvcc
# that refuses this host's compiler does not end the build.
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "No nvcc was found, so this build leaves a GPU's sorts to the CPU")
  return()
endif()

# CUB tunes for the architecture of the PTX, so each has its own. A card runs the code of an earlier
# one of its family, and a later family compiles the last one's PTX.
set(PARARUBY_SORT_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "The cards to compile the GPU's sort for.")
string(REGEX MATCHALL "[0-9]+" architectures "${PARARUBY_SORT_ARCHITECTURES}")
if(NOT architectures)
  set(architectures 75 80 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100 120)
  endif()
endif()
list(SORT architectures COMPARE NATURAL)
list(GET architectures -1 newest)
list(TRANSFORM architectures REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0" OUTPUT_VARIABLE targets)
set(module "${PARARUBY_OUTPUT_DIR}/libpararuby_cub.so")
add_custom_command(
  OUTPUT "${module}"
  COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -std=c++17 -O1 -shared -Xcompiler -fPIC,-fvisibility=hidden
          "-I${PROJECT_SOURCE_DIR}" "-L${CUDAToolkit_LIBRARY_DIR}" -cudart static -Xfatbin -compress-all
          --threads 0 ${targets} -gencode=arch=compute_${newest},code=compute_${newest}
          -o "${module}" "${CMAKE_CURRENT_SOURCE_DIR}/radix_sort.cu"
          || "${CMAKE_COMMAND}" -E echo "nvcc failed, so this build leaves a GPU's sorts to the CPU"
  DEPENDS radix_sort.cu ../driver/radix_sort.h
  VERBATIM)
add_custom_target(pararuby_cub ALL DEPENDS "${module}")
