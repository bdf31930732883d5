add_executable(cupool_command main.c command.c environment.c flags.c help.c layout.c run.c)
target_link_libraries(cupool_command PRIVATE cupool_options $<TARGET_NAME_IF_EXISTS:cupool_report>)
set_target_properties(cupool_command PROPERTIES
  OUTPUT_NAME cupool RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The build tree has the layout of an installation.
configure_file(python/sitecustomize.py
               ${PROJECT_BINARY_DIR}/share/cupool/python/sitecustomize.py COPYONLY)
