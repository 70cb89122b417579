# The test driver stays in the build folder, apart from what is shipped.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_compile_options(-Wno-missing-field-initializers)
find_program(PARARUBY_GXX g++ REQUIRED)
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/prelude" "${CMAKE_CURRENT_BINARY_DIR}/prelude" SYMBOLIC)

add_library(cuda_simulator SHARED block.cpp compiler.cpp driver.cpp faults.cpp fiber.cpp grid.cpp
            hooks.cpp host_product.cpp image.cpp machine.cpp memory.cpp radix_sort.cpp
            ../../support/disk_cache.cpp ../../support/files.cpp ../../support/process.cpp)
target_link_libraries(cuda_simulator PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(cuda_simulator PRIVATE SIMULATOR_COMPILER="${PARARUBY_GXX}")
# Kernels call into it at every access to memory.
target_compile_options(cuda_simulator PRIVATE -O2 -fno-plt)
target_link_options(cuda_simulator PRIVATE -Wl,-Bsymbolic-functions)
# A compiler that saw into a switch of fibers would conclude that it changes no memory.
set_source_files_properties(fiber.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The sanitizers cannot follow its fibers.
set_target_properties(cuda_simulator PROPERTIES UNSANITIZED ON)

# The mock libcuda stands in for cuBLAS too, which is looked for by its name.
add_library(mock_libcuda MODULE mock/libcuda.cpp)
set_target_properties(mock_libcuda PROPERTIES OUTPUT_NAME cublas SUFFIX .so.13)
target_link_libraries(mock_libcuda PRIVATE cuda_simulator)

add_library(cuda_audit STATIC mock/audit.cpp)
target_link_libraries(cuda_audit PUBLIC pararuby_nvidia)

add_library(cuda_test_driver MODULE vendor.cpp)
target_link_libraries(cuda_test_driver PRIVATE cuda_simulator cuda_audit)
add_dependencies(cuda_test_driver mock_libcuda)
