add_library(stress_support OBJECT support.c)
target_link_libraries(stress_support PUBLIC kit)

function(cupool_stress_program name)
  cupool_scenario_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE stress_support)
endfunction()

cupool_stress_program(soak soak.c)
cupool_stress_program(model
  model/blocks.c model/contexts.c model/copies.c model/main.c model/objects.c model/queries.c)
