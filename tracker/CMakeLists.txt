add_subdirectory(stacks)

add_library(cupool_schema STATIC schema.c)
add_library(cupool_tracker STATIC
  capture_writer.c events.c histogram.c json_writer.c rise.c sites.c snapshot.c timeline.c tracker.c)
set_target_properties(cupool_schema cupool_tracker PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(cupool_tracker PUBLIC cupool_schema cupool_stacks)
