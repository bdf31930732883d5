add_library(kit STATIC kit.c ../contract/probe.c)
target_link_libraries(kit PUBLIC cusim cuda_header)

# A list of scenarios: see kit.h. Unoptimised, so that each call keeps its line and its frame.
function(cupool_scenario_program name)
  cupool_driver_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE kit)
  target_compile_options(${name} PRIVATE -O0 -g)
endfunction()
