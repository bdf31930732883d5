option(CUPOOL_STATIC_DEPENDENCIES "Link the command's libraries statically, as the wheel does" OFF)

add_library(report_dependencies INTERFACE)

# Adds libNAME to report_dependencies, or stops and names the packages that hold it.
function(cupool_require name header debian_package fedora_package)
  set(file ${name})
  set(variable CUPOOL_LIBRARY_${name})
  if(CUPOOL_STATIC_DEPENDENCIES)
    set(file lib${name}.a)
    set(variable CUPOOL_ARCHIVE_${name})
  endif()
  find_library(${variable} ${file})
  find_path(CUPOOL_INCLUDE_${name} ${header})
  if(NOT ${variable} OR NOT CUPOOL_INCLUDE_${name})
    message(FATAL_ERROR "The cupool command needs the library ${file} and its header ${header}. "
                        "Install ${debian_package} (Debian, Ubuntu) or ${fedora_package} (Fedora).")
  endif()
  target_link_libraries(report_dependencies INTERFACE ${${variable}})
  target_include_directories(report_dependencies SYSTEM INTERFACE ${CUPOOL_INCLUDE_${name}})
endfunction()

cupool_require(dw elfutils/libdwfl.h libdw-dev elfutils-devel)
cupool_require(elf libelf.h libelf-dev elfutils-libelf-devel)
cupool_require(iberty libiberty/demangle.h libiberty-dev binutils-devel)
cupool_require(jansson jansson.h libjansson-dev jansson-devel)
cupool_require(z zlib.h zlib1g-dev zlib-devel)

add_subdirectory(report)
add_subdirectory(command)
if(CUPOOL_TESTS AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/demo/CMakeLists.txt)
  add_subdirectory(demo)
endif()
