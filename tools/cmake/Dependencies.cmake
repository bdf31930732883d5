# What every part builds on: threads, uthash and NVIDIA's cuda.h.
find_package(Threads REQUIRED)

find_path(UTHASH_INCLUDE_DIR uthash.h)
if(NOT UTHASH_INCLUDE_DIR)
  message(FATAL_ERROR "cupool needs uthash.h. Install uthash-dev (Debian, Ubuntu) or "
                      "uthash-devel (Fedora), or pass -DUTHASH_INCLUDE_DIR=FOLDER.")
endif()
add_library(uthash INTERFACE)
target_include_directories(uthash SYSTEM INTERFACE ${UTHASH_INCLUDE_DIR})
target_compile_definitions(uthash INTERFACE HASH_NONFATAL_OOM=1)

include(${CMAKE_CURRENT_LIST_DIR}/CudaHeader.cmake)
message(STATUS "Using cuda.h from ${CUDA_INCLUDE_DIR}")
add_library(cuda_header INTERFACE)
target_include_directories(cuda_header SYSTEM INTERFACE ${CUDA_INCLUDE_DIR})
