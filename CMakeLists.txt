cmake_minimum_required(VERSION 3.20)
project(ibfabric_exporter VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
include(cmake/compiler_options.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
include(GNUInstallDirs)
include(cmake/civetweb.cmake)

add_subdirectory(fabric)
add_subdirectory(collectors)
add_subdirectory(exporter)
add_subdirectory(opensm-plugin)

option(BUILD_TESTING "Build the tests, which need GoogleTest" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(simulation/nvidia)
  add_subdirectory(tests)
  add_subdirectory(bench)
else()
  add_subdirectory(simulation/nvidia EXCLUDE_FROM_ALL)  # The demo asks for it by name.
endif()

include(cmake/install.cmake)
include(cmake/packages.cmake)
