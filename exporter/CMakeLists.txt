find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3.0 REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(EXPORTER_DEPS REQUIRED IMPORTED_TARGET libisal libxcrypt yaml-cpp)

# The revision is that of the last configuration, and lives in one small file so that a new commit
# recompiles nothing else.
execute_process(
  COMMAND git rev-parse --short=12 HEAD
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  OUTPUT_VARIABLE REVISION
  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT REVISION)
  set(REVISION unknown)
endif()
configure_file(build_info.cc.in build_info.cc @ONLY)
add_library(ibfabric_build_info OBJECT ${CMAKE_CURRENT_BINARY_DIR}/build_info.cc)
target_include_directories(ibfabric_build_info PRIVATE ${PROJECT_SOURCE_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cc)
add_library(ibfabric_exporter_lib STATIC ${sources} $<TARGET_OBJECTS:ibfabric_build_info>)
target_link_libraries(
  ibfabric_exporter_lib
  PUBLIC ibfabric_collectors nlohmann_json::nlohmann_json prometheus-cpp::core Threads::Threads
         PkgConfig::EXPORTER_DEPS OpenSSL::SSL ZLIB::ZLIB
  PRIVATE civetweb CLI11::CLI11)

set(page ${CMAKE_CURRENT_SOURCE_DIR}/status_page)
file(GLOB page_assets CONFIGURE_DEPENDS ${page}/assets/*)
add_custom_command(
  OUTPUT page_assets.cc
  COMMAND ${CMAKE_COMMAND} -DASSETS=${page}/assets -DOUTPUT=page_assets.cc -P ${page}/embed.cmake
  DEPENDS ${page_assets} ${page}/embed.cmake)
add_library(ibfabric_page_assets OBJECT page_assets.cc)
target_include_directories(ibfabric_page_assets PRIVATE ${PROJECT_SOURCE_DIR})
target_sources(ibfabric_exporter_lib PRIVATE $<TARGET_OBJECTS:ibfabric_page_assets>)

add_library(ibfabric_main OBJECT main.cc)
target_link_libraries(ibfabric_main PUBLIC ibfabric_exporter_lib)
add_executable(ibfabric_exporter)
target_link_libraries(ibfabric_exporter PRIVATE ibfabric_main)
