add_library(cupool_report STATIC
  # Reading captures and suppressions
  arena.c capture.c capture_save.c files.c json_reader.c load.c suppressions.c utf8.c
  # Names
  binary.c debug_info.c demangle.c ranges.c resolver.c
  # The model and its judgements
  advice.c builder.c diff.c merge.c model.c rules.c summary.c verdicts.c
  # Views
  diff_views.c json_view.c text.c text_events.c text_footer.c text_places.c text_report.c
  text_sites.c
  # Subcommands
  diff_command.c explain_command.c report_command.c usage.c)
target_link_libraries(cupool_report PRIVATE cupool_formats report_dependencies uthash)

add_subdirectory(formats)
