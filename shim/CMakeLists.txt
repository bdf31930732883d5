enable_language(ASM)

add_library(cupool_options STATIC options/options.c options/values.c)
file(GLOB heap_sources CONFIGURE_DEPENDS heap/*.c)
add_library(cupool_heap STATIC ${heap_sources})
target_link_libraries(cupool_heap PUBLIC cupool_options uthash)
set_target_properties(cupool_options cupool_heap PROPERTIES C_VISIBILITY_PRESET hidden)

file(GLOB sources CONFIGURE_DEPENDS *.c cuda/*.c hooks/*.c hooks/*.S output/*.c system/*.c)
set_source_files_properties(hooks/dlsym_route.c system/dlsym.c system/spawn.c PROPERTIES
  COMPILE_OPTIONS "-fno-sanitize=all;-fno-lto")

function(cupool_library name)
  add_library(${name} SHARED ${sources} options/settings.c)
  target_link_libraries(${name} PRIVATE
    cupool_heap cupool_tracker cuda_header Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -ftls-model=initial-exec -fno-plt)
  # Symbolic: a hook's address is this library's, whoever else exports the name. No delete: the
  # exit handlers and threads must outlive a dlclose.
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic,-z,nodelete)
  if(NOT CUPOOL_SANITIZE)
    target_link_options(${name} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(${name} PROPERTIES
    C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endfunction()

cupool_library(cupool)
set(whole_program cupool cupool_heap cupool_tracker)
if(CUPOOL_TESTS) # with assertions, which must never abort a user's program
  cupool_library(cupool_checked)
  target_compile_definitions(cupool_checked PRIVATE CUPOOL_CHECKED)
  target_compile_options(cupool_checked PRIVATE -UNDEBUG)
  list(APPEND whole_program cupool_checked)
endif()

# A hit runs through the hooks, the heap and the tracker, and calls between them would show.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto LANGUAGES C)
if(has_lto AND NOT CUPOOL_SANITIZE)
  set_target_properties(${whole_program} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()
