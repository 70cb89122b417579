# Not pararuby_test, since these share gRPC's precompiled header.
add_executable(server_test flags_test.cpp key_test.cpp service_test.cpp)
pararuby_use_service(server_test)
target_link_libraries(server_test PRIVATE GTest::gtest_main pararuby_server)
if(TARGET pararuby_remote)
  target_sources(server_test PRIVATE client_test.cpp)
  target_link_libraries(server_test PRIVATE pararuby_remote)
endif()
add_test(NAME server COMMAND server_test)
