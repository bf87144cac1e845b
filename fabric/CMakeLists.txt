pkg_check_modules(RDMA REQUIRED IMPORTED_TARGET libibumad libibnetdisc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(ibfabric_fabric STATIC ${sources})
target_include_directories(ibfabric_fabric PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(ibfabric_fabric PUBLIC fmt::fmt PRIVATE PkgConfig::RDMA)
# An object of its own, which the test for old rdma-core replaces.
set_source_files_properties(discovery/subnet_walk.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
