pkg_check_modules(UMAD REQUIRED IMPORTED_TARGET libibumad)

add_executable(bare_loop EXCLUDE_FROM_ALL bare_loop.cc)
target_link_libraries(bare_loop PRIVATE ibfabric_fabric PkgConfig::UMAD)

add_library(modern_agents MODULE EXCLUDE_FROM_ALL modern_agents.cc)
target_link_libraries(modern_agents PRIVATE PkgConfig::UMAD Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(modern_agents PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
