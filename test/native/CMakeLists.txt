# Each folder here is one GoogleTest program.
find_package(GTest REQUIRED)

# The precompiled headers were made with -fPIC, and GCC would not use them with -fPIE.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-fPIC)

function(pararuby_test folder)
  pararuby_sources(sources ${folder})
  add_executable(${folder}_test ${sources})
  pararuby_use_protocol(${folder}_test)
  target_link_libraries(${folder}_test PRIVATE GTest::gtest_main ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_test)
endfunction()

add_subdirectory(cuda_driver)
add_subdirectory(server)
pararuby_test(cuda pararuby_worker)
target_compile_definitions(cuda_test PRIVATE TEST_DRIVER="$<TARGET_FILE:cuda_test_driver>")
add_dependencies(cuda_test cuda_test_driver)
pararuby_test(passes pararuby_worker)
pararuby_test(math)
pararuby_test(policy split_simulation)
pararuby_test(support)
pararuby_test(worker pararuby_worker)
pararuby_test(raw pararuby_raw cuda_audit cuda_simulator)
if(TARGET pararuby_client)
  pararuby_test(plan pararuby_client)
endif()

add_executable(planted_faults EXCLUDE_FROM_ALL ../trust/planted_faults.cpp)
target_link_libraries(planted_faults PRIVATE pararuby_worker)
