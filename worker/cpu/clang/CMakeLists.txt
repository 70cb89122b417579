# lld registers every target that LLVM was built for. Empty functions leave the others' code out.
file(STRINGS "${PARARUBY_LLVM}/include/llvm/Config/Targets.def" targets REGEX "^LLVM_TARGET\\(")
list(TRANSFORM targets REPLACE "LLVM_TARGET\\((.+)\\)" "\\1")
list(REMOVE_ITEM targets X86)
foreach(target IN LISTS targets)
  foreach(part Target TargetInfo TargetMC AsmPrinter AsmParser)
    string(APPEND empty_functions "void LLVMInitialize${target}${part}(void) {}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT other_targets.c CONTENT "${empty_functions}")

add_executable(pararuby-clang main.cpp later_glibc.cpp "${CMAKE_CURRENT_BINARY_DIR}/other_targets.c")
target_include_directories(pararuby-clang SYSTEM PRIVATE "${PARARUBY_LLVM}/include")
# Of these archives, the linker takes only what is used.
file(GLOB archives "${PARARUBY_LLVM}/lib/lib*.a")
target_link_libraries(pararuby-clang PRIVATE ${archives} z zstd rt Threads::Threads ${CMAKE_DL_LIBS})
# It starts once for each kernel, and a program at a fixed address has nothing to relocate.
set_target_properties(pararuby-clang PROPERTIES
  POSITION_INDEPENDENT_CODE OFF
  RUNTIME_OUTPUT_DIRECTORY "${PARARUBY_OUTPUT_DIR}")
target_link_options(pararuby-clang PRIVATE "-B${PARARUBY_LLVM}/bin" -fuse-ld=lld -no-pie -static-libstdc++ -s
                    LINKER:--gc-sections,--icf=all,--as-needed)

# Kernels call it for such things as the division of 128-bit integers.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-libgcc-file-name
                OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE)
add_custom_command(TARGET pararuby-clang POST_BUILD VERBATIM
  COMMAND "${CMAKE_STRIP}" --strip-debug "${libgcc}" -o "${PARARUBY_OUTPUT_DIR}/libgcc.a")
