# It links the simulator without an rpath, so that LD_LIBRARY_PATH chooses the driver.
add_executable(thumbnails thumbnails.c)
target_link_libraries(thumbnails PRIVATE cusim cuda_header)
target_compile_options(thumbnails PRIVATE -g) # the report names lines in any build type
set_target_properties(thumbnails PROPERTIES
  SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/demo)
