# The functions of kernels/math, built ahead for each instruction set so that a kernel need not
# compile them. The further arguments are the instruction set's flags.
function(pararuby_math_library name layer)
  set(target pararuby_math_${name})
  add_library(${target} MODULE library.cpp)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF UNSANITIZED ON CXX_VISIBILITY_PRESET hidden)
  target_compile_definitions(${target} PRIVATE "PARARUBY_LAYER=\"kernels/cpu/${layer}.h\"")
  target_compile_options(${target} PRIVATE -O2 -fno-fast-math -fno-math-errno -fwrapv -fno-stack-protector ${ARGN})
  add_dependencies(pararuby_worker ${target})
endfunction()

pararuby_math_library(portable portable)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  pararuby_math_library(fma portable -mfma)
  pararuby_math_library(avx2 avx2 -march=x86-64-v3)
  pararuby_math_library(avx512 avx512 -march=x86-64-v4)
endif()
