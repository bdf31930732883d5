# A C program that calls the driver. It links the simulator without an rpath, so that
# LD_LIBRARY_PATH chooses between the simulated driver and the real one.
function(cupool_driver_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE cusim cuda_header Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES
    SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endfunction()

# The demo needs no cmocka, so the build goes on without it. The tests must not pass, though.
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_LIBRARY)
  add_test(NAME unit_tests_need_cmocka
    COMMAND sh -c "echo 'Install libcmocka-dev, and configure again.'; exit 1")
endif()

# cupool_unit_test(NAME SOURCES... LINK libraries...): a cmocka test, left out without cmocka.
function(cupool_unit_test name)
  if(NOT CMOCKA_LIBRARY)
    return()
  endif()
  cmake_parse_arguments(TEST "" "" "LINK" ${ARGN})
  add_executable(${name} ${TEST_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${TEST_LINK} ${CMOCKA_LIBRARY})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_subdirectory(sim)
add_subdirectory(contract)
add_subdirectory(unit)
add_subdirectory(programs)
add_subdirectory(stress)
add_subdirectory(bench)

# For the test that reads the header.
file(WRITE ${PROJECT_BINARY_DIR}/tests/cuda_include_dir "${CUDA_INCLUDE_DIR}")
