file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX /manual.c$)
foreach(module clock files lock page_watch process worker) # for the doctor
  list(APPEND sources ${PROJECT_SOURCE_DIR}/shim/system/${module}.c)
endforeach()
# For `cupool check`, which writes the capture of a process that could not. It is compiled again for
# the same reason as the heap.
file(GLOB tracker_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tracker/*.c)
list(FILTER tracker_sources EXCLUDE REGEX "/(schema|utf8).c$")
add_library(cupool_remains STATIC ${tracker_sources})
target_link_libraries(cupool_remains PUBLIC cupool_schema cupool_stacks)

add_executable(cupool_command ${sources})
target_link_libraries(cupool_command PRIVATE cupool_remains cupool_replay cupool_report cuda_header Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(cupool_command PROPERTIES
  OUTPUT_NAME cupool RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The build tree has the layout of an installation.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tools/python ../python/*.py ../python/*.typed)
foreach(module ${modules})
  configure_file(../python/${module} ${PROJECT_BINARY_DIR}/share/cupool/python/${module} COPYONLY)
endforeach()

# The man page takes its options from the table, by a program that must run on this machine.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(page ${PROJECT_BINARY_DIR}/share/man/man1/cupool.1)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1)
  add_executable(cupool_manual_writer manual.c help.c)
  target_link_libraries(cupool_manual_writer PRIVATE cupool_options)
  add_custom_command(OUTPUT ${page} DEPENDS cupool_manual_writer cupool.1.in VERBATIM
    COMMAND cupool_manual_writer ${CMAKE_CURRENT_SOURCE_DIR}/cupool.1.in ${page})
  add_custom_target(cupool_manual DEPENDS ${page})
  add_dependencies(cupool_command cupool_manual) # whoever has the command can install
endif()
