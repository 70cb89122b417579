# The product's folders, from the bottom up. A file may include only from its own folder and from
# those before it, so no include points upward and no two folders include each other. The build runs
# this as a script, and fails if a file breaks that rule or lies in a folder that is not listed.
set(shared
    proto kernels kernels/cpu kernels/math kernels/cuda
    support support/memory support/split support/npy
    ir ir/analysis ir/passes
    worker/interface worker/rpc)
set(worker
    worker/store worker/sort worker/execute worker/linalg worker/emit
    worker/cpu/math worker/cpu/clang
    worker/cpu/compile worker/cpu/emit worker/cpu/run worker/cpu/sinks worker/cpu
    worker/cuda/driver worker/cuda/nvidia worker/cuda/memory worker/cuda/compile worker/cuda/emit
    worker/cuda/run worker/cuda/sinks worker/cuda
    worker/raw worker/raw/helper worker worker/daemon)
# The client knows nothing of the worker but its interface.
set(client
    . frontend/values frontend/methods frontend/lower frontend/folds frontend
    cluster/context cluster/data cluster/dispatch cluster/recovery cluster cluster/rpc
    graph/nodes graph/plan graph binding)
list(TRANSFORM client PREPEND ext/pararuby/)
list(TRANSFORM client REPLACE "/\\.$" "")

file(GLOB_RECURSE files RELATIVE "${ROOT}" "${ROOT}/proto/*" "${ROOT}/support/*" "${ROOT}/ir/*"
     "${ROOT}/worker/*" "${ROOT}/ext/*")
list(FILTER files INCLUDE REGEX "\\.(h|cpp|cu)$")
list(FILTER files EXCLUDE REGEX "/build/")
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  if(file MATCHES "^ext/")
    set(order ${shared} ${client})
  else()
    set(order ${shared} ${worker})
  endif()
  list(FIND order "${folder}" level)
  file(STRINGS "${ROOT}/${file}" includes REGEX "^#include \"(proto|kernels|support|ir|worker|ext)/")
  if(level EQUAL -1)
    message(SEND_ERROR "${folder} has no place in cmake/layers.cmake")
    continue()
  endif()
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "^#include \"(.+)/[^/]+\".*" "\\1" used "${include}")
    list(FIND order "${used}" used_level)
    if(used_level EQUAL -1 OR used_level GREATER level)
      message(SEND_ERROR "${file} may not use ${used}: see cmake/layers.cmake")
    endif()
  endforeach()
endforeach()
