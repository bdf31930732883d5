cmake_minimum_required(VERSION 3.18)
project(cupool VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A preloadable caching pool and leak tracker for CUDA memory")

option(CUPOOL_TESTS "Build the simulated driver, the demo and the tests" ON)
option(CUPOOL_WERROR "Treat warnings as errors" OFF)
set(CUPOOL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE CUPOOL_VERSION="${PROJECT_VERSION}")
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra>")
if(CUPOOL_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror>)
endif()
if(CUPOOL_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${CUPOOL_SANITIZE};-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=${CUPOOL_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})

include(GNUInstallDirs)
include(tools/cmake/Dependencies.cmake)

add_subdirectory(tracker)
add_subdirectory(shim)
add_subdirectory(tools)
if(CUPOOL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
