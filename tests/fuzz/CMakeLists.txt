# The fuzzers, as a project of their own around cupool, so that the ordinary build never sees them.
# tools/fuzz.sh builds and runs them.
cmake_minimum_required(VERSION 3.18)
project(cupool_fuzzers LANGUAGES C)
if(NOT CMAKE_C_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "libFuzzer needs clang: set CMAKE_C_COMPILER.")
endif()

get_filename_component(root ${CMAKE_CURRENT_SOURCE_DIR}/../.. ABSOLUTE)
set(CUPOOL_TESTS OFF CACHE BOOL "")
# Set here, it also keeps link-time optimisation out.
set(CUPOOL_SANITIZE address,undefined,fuzzer-no-link CACHE STRING "")
add_subdirectory(${root} cupool EXCLUDE_FROM_ALL)

# The report walks empty lists up to NULL + 0. C allows that (N3322), but older clangs report it.
if(CMAKE_C_COMPILER_VERSION VERSION_LESS 20)
  target_compile_options(cupool_report PRIVATE -fno-sanitize=pointer-overflow)
endif()

# cupool_fuzzer(NAME LIBRARY): fuzz_NAME.c, against the library that holds its parser.
function(cupool_fuzzer name library)
  set(flags -fsanitize=${CUPOOL_SANITIZE},fuzzer -fno-sanitize-recover=all)
  add_executable(fuzz_${name} fuzz_${name}.c)
  target_include_directories(fuzz_${name} PRIVATE ${root})
  target_compile_definitions(fuzz_${name} PRIVATE _GNU_SOURCE)
  target_compile_options(fuzz_${name} PRIVATE -Wall -Wextra ${flags})
  target_link_libraries(fuzz_${name} PRIVATE ${library} ${flags})
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

cupool_fuzzer(capture cupool_report)
cupool_fuzzer(line_table cupool_stacks)
cupool_fuzzer(options cupool_options)
cupool_fuzzer(suppressions cupool_report)
cupool_fuzzer(trace cupool_replay)
cupool_fuzzer(unwind_rules cupool_stacks)
