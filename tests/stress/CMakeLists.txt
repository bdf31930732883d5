add_library(stress_support OBJECT support.c)
target_link_libraries(stress_support PUBLIC kit)

function(cupool_stress_program name)
  cupool_scenario_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE stress_support)
endfunction()

foreach(name bystander crowd endurance oddities soak)
  cupool_stress_program(${name} ${name}.c)
endforeach()
cupool_stress_program(model
  model/blocks.c model/contexts.c model/copies.c model/main.c model/objects.c model/queries.c
  model/waits.c)

foreach(name faulty_libc interposer plugin wrapper)
  add_library(stress_${name} MODULE libraries/${name}.c)
  target_link_libraries(stress_${name} PRIVATE cuda_header ${CMAKE_DL_LIBS})
  set_target_properties(stress_${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()
# Fortified headers define some of the functions that it replaces.
target_compile_options(stress_faulty_libc PRIVATE -U_FORTIFY_SOURCE)

include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=address)
check_c_source_compiles("int main(void) { return 0; }" CUPOOL_HAS_ASAN)
if(CUPOOL_HAS_ASAN AND NOT CUPOOL_SANITIZE)
  cupool_stress_program(bystander_asan bystander.c)
  target_compile_options(bystander_asan PRIVATE -fsanitize=address)
  target_link_options(bystander_asan PRIVATE -fsanitize=address)
endif()
