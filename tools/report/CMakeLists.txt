file(GLOB page_parts CONFIGURE_DEPENDS views/page/* views/third_party/d3/*)
set(page ${CMAKE_CURRENT_BINARY_DIR}/embedded_page.c)
add_custom_command(OUTPUT ${page} DEPENDS views/embed_page.cmake ${page_parts} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -P ${CMAKE_CURRENT_SOURCE_DIR}/views/embed_page.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(cupool_report STATIC ${sources} ${page})
target_link_libraries(cupool_report PUBLIC cupool_base cupool_options)
