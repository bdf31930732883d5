# The simulated driver. With -Bsymbolic its own calls, and the addresses from cuGetProcAddress, are
# never a preload's. With nodelete it shuts down at exit, and not at a dlclose.
add_library(cusim SHARED
  access.c arena.c arrays.c batched_copies.c block.c call.c callbacks.c capture.c checkpoint.c
  context.c controls.c copies.c current.c device.c device_memory.c errors.c events.c graphs.c handle.c
  heap.c host_memory.c ipc.c kernels.c lookup.c memsets.c modules.c peers.c pins.c pointers.c
  pools.c primary.c queue.c ring.c shaped_copies.c storage.c streams.c textures.c
  transfer.c virtual.c)
target_link_libraries(cusim PRIVATE cuda_header Threads::Threads)
# UCX patches only functions that start as the real driver's do.
target_compile_options(cusim PRIVATE -fno-omit-frame-pointer $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns2>)
target_include_directories(cusim SYSTEM PRIVATE ${UTHASH_INCLUDE_DIR})
target_link_options(cusim PRIVATE
  LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(cusim PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(nvml_namesake SHARED nvml.c)
target_link_libraries(nvml_namesake PRIVATE cusim cuda_header)
set_target_properties(nvml_namesake PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)

cupool_driver_program(sim_checks checks/main.c checks/memory.c checks/ordering.c)
