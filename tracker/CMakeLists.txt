add_subdirectory(stacks)

add_library(cupool_schema STATIC schema.c utf8.c) # shared with the command
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(schema|utf8).c$")
add_library(cupool_tracker STATIC ${sources})
set_target_properties(cupool_schema cupool_tracker PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(cupool_tracker PUBLIC cupool_schema cupool_stacks)
