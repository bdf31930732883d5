# What is installed. The library and the command find each other by relative paths, so the folders
# are always bin, lib and share, whatever the distribution prefers. A wheel puts them in the
# environment's own folders of those names: there is no launcher between the user and the program.
if(SKBUILD)
  set(programs ${SKBUILD_SCRIPTS_DIR})
  set(root ${SKBUILD_DATA_DIR}/)
else()
  set(programs bin)
  set(root "")
endif()
set(licences ${root}share/cupool/licences)

install(TARGETS cupool_command RUNTIME DESTINATION ${programs})
install(TARGETS cupool LIBRARY DESTINATION ${root}lib)
install(FILES ${PROJECT_SOURCE_DIR}/shim/include/cupool.h DESTINATION ${root}include)
install(DIRECTORY ../python DESTINATION ${root}share/cupool PATTERN __pycache__ EXCLUDE)
install(FILES ../report/views/third_party/d3/LICENSE DESTINATION ${licences} RENAME d3.txt)
if(TARGET cupool_manual)
  install(FILES ${PROJECT_BINARY_DIR}/share/man/man1/cupool.1 DESTINATION ${root}share/man/man1)
endif()

if(CUPOOL_STATIC_DEPENDENCIES)
  include(StaticNotices.cmake)
endif()
