# Sets CUDA_INCLUDE_DIR to a folder with the cuda.h of CUDA 12 or later, unless it is given.
# It also runs alone (cmake -P), which is how the set-up script learns whether to install one.

# Appends to `candidates` the folders in which NVIDIA's pip packages would keep cuda.h.
function(cupool_add_python_candidates python)
  execute_process(COMMAND "${python}" -c "import sys; print(*filter(None, sys.path), sep=';')"
                  OUTPUT_VARIABLE folders OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  foreach(folder IN LISTS folders)
    list(APPEND candidates "${folder}/nvidia/cu13" "${folder}/nvidia/cuda_runtime")
  endforeach()
  set(candidates "${candidates}" PARENT_SCOPE)
endfunction()

function(cupool_has_cuda_header folder result)
  set(version "")
  if(EXISTS "${folder}/cuda.h")
    file(STRINGS "${folder}/cuda.h" version REGEX "^#define CUDA_VERSION (1[2-9]|[2-9][0-9])[0-9][0-9][0-9]")
  endif()
  set(${result} "${version}" PARENT_SCOPE)
endfunction()

# The result is not cached: pip deletes its build environment after each build.
function(cupool_find_cuda_header)
  set(candidates $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /opt/cuda /usr)
  foreach(python ${Python_EXECUTABLE} "${CMAKE_CURRENT_LIST_DIR}/../../.deps/venv/bin/python" python3)
    cupool_add_python_candidates("${python}")
  endforeach()
  foreach(candidate IN LISTS candidates)
    cupool_has_cuda_header("${candidate}/include" found)
    if(found)
      set(CUDA_INCLUDE_DIR "${candidate}/include" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

if(NOT CUDA_INCLUDE_DIR)
  cupool_find_cuda_header()
endif()
cupool_has_cuda_header("${CUDA_INCLUDE_DIR}" cuda_header_found)
if(NOT cuda_header_found)
  message(FATAL_ERROR
    "cupool needs cuda.h from CUDA 12 or later, and found none (CUDA_INCLUDE_DIR is "
    "\"${CUDA_INCLUDE_DIR}\"). Run tools/setup.sh, or `pip install nvidia-cuda-runtime`, or set "
    "CUDA_HOME to a toolkit, or pass -DCUDA_INCLUDE_DIR=FOLDER.")
endif()
