add_library(cupool_command_base STATIC environment.c flags.c layout.c)
target_link_libraries(cupool_command_base PUBLIC cupool_options cupool_report)

# The pool is compiled again: the library's copy may be link-time bytecode, which a plain link
# cannot always read.
get_target_property(pool_sources cupool_pool SOURCES)
list(TRANSFORM pool_sources PREPEND ${PROJECT_SOURCE_DIR}/shim/)
add_library(cupool_replay STATIC
  replay/fields.c replay/late_frees.c replay/replay.c replay/trace.c ${pool_sources})
target_link_libraries(cupool_replay PUBLIC cupool_command_base PRIVATE report_dependencies uthash)

add_executable(cupool_command
  main.c help.c run.c replay/print.c replay/subcommand.c
  doctor/cuda.c doctor/doctor.c doctor/python.c doctor/userfaultfd.c)
target_link_libraries(cupool_command PRIVATE
  cupool_replay report_dependencies cuda_header Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(cupool_command PROPERTIES
  OUTPUT_NAME cupool RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The build tree has the layout of an installation.
configure_file(python/sitecustomize.py
               ${PROJECT_BINARY_DIR}/share/cupool/python/sitecustomize.py COPYONLY)

# The man page takes its options from the table, by a program that must run on this machine.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(page ${PROJECT_BINARY_DIR}/share/man/man1/cupool.1)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1)
  add_executable(cupool_manual_writer manual.c)
  target_link_libraries(cupool_manual_writer PRIVATE cupool_command_base)
  add_custom_command(OUTPUT ${page} DEPENDS cupool_manual_writer cupool.1.in VERBATIM
    COMMAND cupool_manual_writer ${CMAKE_CURRENT_SOURCE_DIR}/cupool.1.in ${page})
  add_custom_target(cupool_manual ALL DEPENDS ${page})
endif()
