enable_language(ASM)

add_library(cupool_options STATIC options/options.c options/values.c)
add_library(cupool_pool STATIC pool/check.c pool/chunks.c pool/pool.c pool/shelf.c)
target_link_libraries(cupool_pool PRIVATE uthash)

file(GLOB shim_sources CONFIGURE_DEPENDS *.c hooks/*.c hooks/*.S memory/*.c output/*.c system/*.c)
add_library(cupool SHARED ${shim_sources})
target_link_libraries(cupool PRIVATE
  cupool_options cupool_pool cupool_tracker cuda_header uthash Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(cupool PRIVATE -ftls-model=initial-exec -fno-plt)
# Symbolic: a hook's address is this library's, whoever else exports the name. No delete: the
# exit handlers and threads must outlive a dlclose.
target_link_options(cupool PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic LINKER:-z,nodelete)
if(NOT CUPOOL_SANITIZE)
  target_link_options(cupool PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(cupool PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(cupool cupool_options cupool_pool PROPERTIES C_VISIBILITY_PRESET hidden)
set_source_files_properties(hooks/dlsym_route.c system/spawn.c PROPERTIES
  COMPILE_OPTIONS "-fno-sanitize=all;-fno-lto")

# A hit runs through the shim, the pool and the tracker, and calls between them would show.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto LANGUAGES C)
if(has_lto AND NOT CUPOOL_SANITIZE)
  set_target_properties(cupool cupool_pool cupool_tracker PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()
