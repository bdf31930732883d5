add_library(kit STATIC kit.c ../contract/probe.c)
target_link_libraries(kit PUBLIC cusim cuda_header)

# A list of scenarios: see kit.h. Unoptimised, so that each call keeps its line and its frame.
function(cupool_scenario_program name)
  cupool_driver_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE kit)
  target_compile_options(${name} PRIVATE -O0 -g)
endfunction()

foreach(name copying ending exiting fenced leaks newer objects outside patterns pooling races
    registering replayed reusing safety scarcity stale statics straying tensors ucx waiting)
  cupool_scenario_program(${name} ${name}.c)
endforeach()

set_target_properties(exiting races registering reusing waiting PROPERTIES ENABLE_EXPORTS ON)
target_compile_options(registering PRIVATE -U_FORTIFY_SOURCE) # it defines read

add_library(plugin SHARED plugin.c ../contract/probe.c)
target_link_libraries(plugin PRIVATE cusim cuda_header ${CMAKE_DL_LIBS})
target_link_options(plugin PRIVATE LINKER:-Bsymbolic)
# The second name is one that a process with NCCL would have among its libraries.
add_library(nccl_namesake SHARED plugin.c ../contract/probe.c)
target_link_libraries(nccl_namesake PRIVATE cusim cuda_header ${CMAKE_DL_LIBS})
set_target_properties(plugin nccl_namesake PROPERTIES
  SKIP_BUILD_RPATH ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

target_link_libraries(statics PRIVATE -Wl,--no-as-needed plugin)

add_executable(routes routes.c)
target_link_libraries(routes PRIVATE cuda_header ${CMAKE_DL_LIBS})
set_target_properties(routes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# The name is that of PyTorch's allocator.
add_library(c10_cuda_namesake SHARED framework.c)
add_library(c10_namesake SHARED c10.c)
target_link_libraries(c10_cuda_namesake PUBLIC c10_namesake)
add_library(constructor SHARED constructor.c)
add_library(future SHARED future.c)
foreach(name c10_namesake c10_cuda_namesake constructor future)
  target_link_libraries(${name} PRIVATE cusim cuda_header)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES
    SKIP_BUILD_RPATH ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()
target_link_libraries(tensors PRIVATE c10_cuda_namesake)
target_link_libraries(waiting PRIVATE c10_cuda_namesake)
target_link_libraries(replayed PRIVATE c10_cuda_namesake)

cupool_driver_program(two_starts two_starts.c ../contract/probe.c)
set_target_properties(two_starts PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(two_starts PRIVATE ${CMAKE_DL_LIBS})
