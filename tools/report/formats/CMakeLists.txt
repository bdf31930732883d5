file(GLOB page_parts CONFIGURE_DEPENDS page/* third_party/d3/*)
set(page ${CMAKE_CURRENT_BINARY_DIR}/embedded_page.c)
add_custom_command(OUTPUT ${page} DEPENDS embed_page.cmake ${page_parts} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_page.cmake)

add_library(cupool_formats STATIC csv.c encoding.c folded.c html.c page_data.c pprof.c ${page})
target_link_libraries(cupool_formats PRIVATE cupool_report report_dependencies)
