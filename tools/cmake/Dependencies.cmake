# What every part builds on: threads, uthash and NVIDIA's cuda.h.
find_package(Threads REQUIRED)

find_path(UTHASH_INCLUDE_DIR uthash.h REQUIRED)
add_library(uthash INTERFACE)
target_include_directories(uthash SYSTEM INTERFACE ${UTHASH_INCLUDE_DIR})
target_compile_definitions(uthash INTERFACE HASH_NONFATAL_OOM=1)

find_path(CUDA_INCLUDE_DIR cuda.h
          HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES include REQUIRED)
add_library(cuda_header INTERFACE)
target_include_directories(cuda_header SYSTEM INTERFACE ${CUDA_INCLUDE_DIR})
