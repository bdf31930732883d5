add_subdirectory(core)
add_subdirectory(stacks)
add_subdirectory(report)
