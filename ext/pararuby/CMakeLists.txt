pararuby_library(pararuby_frontend
  FOLDERS frontend frontend/folds frontend/lower frontend/methods frontend/values
  USES pararuby_ir)
pararuby_library(pararuby_client
  FOLDERS cluster cluster/context cluster/data cluster/dispatch cluster/recovery
          graph graph/nodes graph/plan
  USES pararuby_frontend pararuby_worker)

add_library(pararuby_allocator OBJECT allocator.cpp)

# Only the binding depends on the Ruby version. It takes that Ruby's headers and nothing else: its
# symbols come from the process that loads it.
pararuby_sources(sources binding)
if(PARARUBY_TESTS)
  list(APPEND sources "${PROJECT_SOURCE_DIR}/test/support/hooks.cpp")
endif()
add_custom_target(pararuby_extensions)
foreach(ruby IN LISTS PARARUBY_RUBIES)
  execute_process(
    COMMAND "${ruby}" --disable-gems -rrbconfig -e
            "print RbConfig::CONFIG.values_at(*%w[MAJOR MINOR rubyhdrdir rubyarchhdrdir]).join(';')"
    OUTPUT_VARIABLE config
    COMMAND_ERROR_IS_FATAL ANY)
  list(POP_FRONT config major minor)
  set(target "pararuby_ruby_${major}_${minor}")
  if(TARGET ${target})
    continue()
  endif()
  add_library(${target} MODULE ${sources})
  pararuby_use_protocol(${target})
  target_include_directories(${target} SYSTEM PRIVATE ${config})
  target_link_libraries(${target} PRIVATE pararuby_allocator pararuby_client pararuby_remote
                        ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    OUTPUT_NAME pararuby
    LIBRARY_OUTPUT_DIRECTORY "${PARARUBY_OUTPUT_DIR}/${major}.${minor}")
  add_library(${target}_loader MODULE loader.cpp)
  target_include_directories(${target}_loader SYSTEM PRIVATE ${config})
  target_link_libraries(${target}_loader PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${target}_loader PROPERTIES
    PREFIX ""
    OUTPUT_NAME loader
    LIBRARY_OUTPUT_DIRECTORY "${PARARUBY_OUTPUT_DIR}/${major}.${minor}")
  add_dependencies(${target} ${target}_loader)
  add_dependencies(pararuby_extensions ${target})
endforeach()

add_subdirectory(cluster/rpc)
