# What the tests of Python frames load and run, and the benchmark of stack_walk.
add_library(stacks_probe MODULE probe.c)
add_library(stacks_fake_python MODULE fake_python.c)
add_executable(stacks_embedder embedder.c)
add_executable(stacks_benchmark benchmark.c)
foreach(target stacks_probe stacks_embedder stacks_benchmark)
  target_link_libraries(${target} PRIVATE cupool_stacks)
endforeach()
set_target_properties(stacks_probe stacks_fake_python stacks_embedder stacks_benchmark PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
