# What must travel with a statically linked command: each library's notice and exact version and,
# because some are under the LGPL, the command as an object file that anyone can link again.
set(versions "")
foreach(package IN LISTS dependency_packages ITEMS uthash-dev)
  set(notice /usr/share/doc/${package}/copyright)
  if(NOT EXISTS ${notice})
    message(WARNING "${notice} is missing: add that notice before you pass this build on.")
    continue()
  endif()
  get_filename_component(notice ${notice} REALPATH)
  install(FILES ${notice} DESTINATION ${licences} RENAME ${package}.txt)
  execute_process(COMMAND dpkg-query -W "-f=\${source:Package}=\${source:Version}" ${package}
                  OUTPUT_VARIABLE source)
  string(APPEND versions "    ${package}: ${source}\n")
endforeach()
foreach(licence GPL-2 GPL-3 LGPL-2.1 LGPL-3)
  install(FILES /usr/share/common-licenses/${licence} DESTINATION ${licences} OPTIONAL)
endforeach()
configure_file(NOTICE.in NOTICE @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/NOTICE DESTINATION ${licences})

# Every archive of ours that the command links, directly or through another.
set(archives "")
get_target_property(pending cupool_command LINK_LIBRARIES)
while(pending)
  list(POP_FRONT pending library)
  if(library MATCHES "^cupool_")
    list(APPEND archives $<TARGET_FILE:${library}>)
    get_property(needed TARGET ${library} PROPERTY LINK_LIBRARIES)
    list(APPEND pending ${needed})
  endif()
endwhile()
list(REMOVE_DUPLICATES archives)
add_custom_command(OUTPUT cupool.o DEPENDS cupool_command VERBATIM COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -Wl,--strip-debug -o cupool.o
          $<TARGET_OBJECTS:cupool_command> -Wl,--start-group ${archives} -Wl,--end-group)
add_custom_target(cupool_relinkable ALL DEPENDS cupool.o)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cupool.o DESTINATION ${root}share/cupool)
