add_library(cupool_stacks STATIC
  stack_walk.c memo.c modules.c records.c return_sites.c table.c unwind_rule.c native_walk.c
  line_table.c python_code.c python_frames.c python_interpreter.c symbols.c)
set_target_properties(cupool_stacks PROPERTIES C_VISIBILITY_PRESET hidden)
# libgcc's unwinder, the fallback, has to get through these functions' own frames.
target_compile_options(cupool_stacks PRIVATE -fasynchronous-unwind-tables)
target_link_libraries(cupool_stacks PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
