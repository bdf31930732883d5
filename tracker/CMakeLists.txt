add_subdirectory(stacks)
