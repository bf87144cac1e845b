# Defines the target `civetweb`, which parses HTTP requests.
#
# Its library offers the parser only through a server that gives each connection a thread, so it is
# compiled from source, with one more entry point.

find_path(CIVETWEB_SOURCE_DIR src/civetweb.c
  PATHS "$ENV{IBFABRIC_DEPS}/civetweb" "${PROJECT_SOURCE_DIR}/build/deps/civetweb"
  NO_DEFAULT_PATH
  DOC "A civetweb source tree, 1.15 or later")
if(NOT CIVETWEB_SOURCE_DIR)
  message(FATAL_ERROR "Run scripts/prepare build, or set CIVETWEB_SOURCE_DIR to civetweb's source")
endif()

file(CONFIGURE OUTPUT civetweb_parser.c CONTENT [[
#include "@CIVETWEB_SOURCE_DIR@/src/civetweb.c"
int civetweb_parse_head(char *bytes, int size, struct mg_request_info *head) {
  return parse_http_request(bytes, size, head);
}
]])
add_library(civetweb STATIC ${CMAKE_CURRENT_BINARY_DIR}/civetweb_parser.c)
target_include_directories(civetweb SYSTEM PUBLIC ${CIVETWEB_SOURCE_DIR}/include)
target_compile_definitions(civetweb PRIVATE NO_SSL NO_CGI NO_FILES)
# Its warnings are not ours to fix, and the linker drops its server.
target_compile_options(civetweb PRIVATE -w -ffunction-sections -fdata-sections)
target_link_options(civetweb INTERFACE LINKER:--gc-sections)
set_target_properties(civetweb PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
