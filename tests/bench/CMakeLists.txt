# Not part of the default build: it needs a GPU and nvcc, and compiles what it needs as it runs.
add_custom_target(benchmark USES_TERMINAL
  COMMAND ${CMAKE_COMMAND} -E env TEST_BUILD=${PROJECT_BINARY_DIR}
          python3 ${CMAKE_CURRENT_SOURCE_DIR}/run.py --json ${PROJECT_BINARY_DIR}/benchmark.json)
