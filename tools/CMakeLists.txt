option(CUPOOL_STATIC_DEPENDENCIES "Link the command's libraries statically, as the wheel does" OFF)

add_library(report_dependencies INTERFACE)

# Adds libNAME to report_dependencies, or stops and names the packages that hold it.
function(cupool_require name header debian_package fedora_package)
  set(file ${name})
  set(variable CUPOOL_LIBRARY_${name})
  if(CUPOOL_STATIC_DEPENDENCIES)
    set(file lib${name}.a)
    set(variable CUPOOL_ARCHIVE_${name})
    set(hint " Where they hold no static libraries, set CUPOOL_STATIC_DEPENDENCIES=OFF.")
  endif()
  find_library(${variable} ${file})
  find_path(CUPOOL_INCLUDE_${name} ${header})
  if(NOT ${variable} OR NOT CUPOOL_INCLUDE_${name})
    message(FATAL_ERROR "The cupool command needs the library ${file} and its header ${header}. "
      "Install ${debian_package} (Debian, Ubuntu) or ${fedora_package} (Fedora).${hint}")
  endif()
  set(dependency_packages ${dependency_packages} ${debian_package} PARENT_SCOPE)
  target_link_libraries(report_dependencies INTERFACE ${${variable}})
  target_include_directories(report_dependencies SYSTEM INTERFACE ${CUPOOL_INCLUDE_${name}})
endfunction()

cupool_require(dw elfutils/libdwfl.h libdw-dev elfutils-devel)
cupool_require(elf libelf.h libelf-dev elfutils-libelf-devel)
cupool_require(iberty libiberty/demangle.h libiberty-dev binutils-devel)
cupool_require(jansson jansson.h libjansson-dev jansson-devel)
cupool_require(z zlib.h zlib1g-dev zlib-devel)
if(CUPOOL_STATIC_DEPENDENCIES)
  # What libdw and libelf use to read compressed files. Only newer versions use zstd.
  cupool_require(lzma lzma.h liblzma-dev xz-devel)
  cupool_require(bz2 bzlib.h libbz2-dev bzip2-devel)
  file(STRINGS ${CUPOOL_ARCHIVE_dw} uses_zstd REGEX "^ZSTD_" LIMIT_COUNT 1)
  if(uses_zstd)
    cupool_require(zstd zstd.h libzstd-dev libzstd-devel)
  endif()
  target_link_libraries(report_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
endif()

file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
add_library(cupool_base STATIC ${base_sources})
target_link_libraries(cupool_base PUBLIC cupool_schema cupool_options report_dependencies uthash)

# The heap is compiled again: the library's copy may be link-time bytecode, which a plain link
# cannot always read.
file(GLOB replay_sources CONFIGURE_DEPENDS replay/*.c ../shim/heap/*.c)
add_library(cupool_replay STATIC ${replay_sources})
target_link_libraries(cupool_replay PUBLIC cupool_base)

add_subdirectory(report)
add_subdirectory(cli)
add_subdirectory(packaging)
if(CUPOOL_TESTS)
  add_subdirectory(demo)
endif()
