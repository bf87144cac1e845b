# Links the same objects into static/ibfabric_exporter, which needs no library of the host's.
# Debian has no static fmt, ISA-L or prometheus-cpp, so these are compiled from its source packages.

set(IBFABRIC_SOURCES "" CACHE PATH "Where scripts/prepare unpacked those source packages")
if(NOT EXISTS ${IBFABRIC_SOURCES}/fmtlib)
  message(FATAL_ERROR "IBFABRIC_STATIC needs the sources that scripts/package fetches")
endif()

file(GLOB_RECURSE prometheus_sources ${IBFABRIC_SOURCES}/prometheus-cpp/core/src/*.cc)
add_library(static_cpp_libraries STATIC ${IBFABRIC_SOURCES}/fmtlib/src/format.cc ${prometheus_sources})
target_compile_options(static_cpp_libraries PRIVATE -w)
set_target_properties(static_cpp_libraries PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# Its makefile builds in place, so it gets a copy.
cmake_path(GET IBFABRIC_SOURCES FILENAME sources_name)
set(isal ${PROJECT_BINARY_DIR}/static/${sources_name}-libisal)
add_custom_command(
  OUTPUT ${isal}/bin/isa-l.a
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${IBFABRIC_SOURCES}/libisal ${isal}
  COMMAND make -C ${isal} -f Makefile.unx lib "units=crc igzip" > ${isal}/make.log 2>&1
  VERBATIM)
add_custom_target(static_isal DEPENDS ${isal}/bin/isa-l.a)

add_executable(static_exporter packaging/static_start.cc $<TARGET_OBJECTS:ibfabric_main>)
add_dependencies(static_exporter static_isal)
set_target_properties(static_exporter PROPERTIES
  OUTPUT_NAME ibfabric_exporter RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/static)
# The linker warns of getaddrinfo and dlopen, which static_start.cc makes safe.
# By file, as the targets would bring their shared libraries along.
target_link_libraries(static_exporter PRIVATE -static-pie
  $<TARGET_FILE:ibfabric_exporter_lib> $<TARGET_FILE:ibfabric_collectors>
  $<TARGET_FILE:ibfabric_fabric> static_cpp_libraries civetweb ${isal}/bin/isa-l.a
  ibnetdisc ibmad ibumad yaml-cpp csv crypt ssl crypto z)
# Debian 13's OpenSSL also needs zstd.
pkg_check_modules(CRYPTO REQUIRED libcrypto)
target_link_libraries(static_exporter PRIVATE ${CRYPTO_STATIC_LIBRARIES})
