file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(ibfabric_collectors STATIC ${sources})
target_link_libraries(ibfabric_collectors PUBLIC ibfabric_fabric PRIVATE csv)
