find_package(GTest REQUIRED)
pkg_check_modules(IBMAD REQUIRED IMPORTED_TARGET libibmad)

# The model runs hours of virtual time, so it is optimised in every build.
file(GLOB_RECURSE model_sources CONFIGURE_DEPENDS model/*.cc)
add_library(fabric_model STATIC ${model_sources})
target_compile_options(fabric_model PRIVATE -O2)
target_link_libraries(fabric_model PUBLIC ibfabric_collectors nvidia_device PkgConfig::IBMAD)

# One executable for each folder of tests. Test bodies gain nothing from optimisation.
function(add_test_folder folder library)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}_tests ${sources})
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_compile_definitions(${folder}_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  target_link_libraries(${folder}_tests PRIVATE ${library} fabric_model GTest::gmock_main)
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endfunction()

add_test_folder(fabric ibfabric_fabric)
add_test_folder(collectors ibfabric_collectors)
add_test_folder(exporter ibfabric_exporter_lib)
add_subdirectory(fuzz)
add_subdirectory(nvidia)

# Rewrites the files that the *Docs tests compare with the code's tables.
add_custom_target(update_docs COMMAND ${CMAKE_COMMAND} -E env IBFABRIC_UPDATE=1
                          $<TARGET_FILE:exporter_tests> --gtest_filter=*Docs.* VERBATIM)
add_dependencies(update_docs exporter_tests)

# The exporter as it is built against rdma-core before version 43, whose node had a shorter field.
find_file(IBNETDISC_HEADER infiniband/ibnetdisc.h HINTS ${IBMAD_INCLUDE_DIRS} REQUIRED)
file(READ ${IBNETDISC_HEADER} header)
string(REPLACE "nodedesc[IB_SMP_DATA_SIZE + 1]" "nodedesc[IB_SMP_DATA_SIZE]" header "${header}")
file(GENERATE OUTPUT old_rdma_core/infiniband/ibnetdisc.h CONTENT "${header}")
add_executable(exporter_for_old_rdma_core ../fabric/discovery/subnet_walk.cc)
target_include_directories(exporter_for_old_rdma_core SYSTEM BEFORE
                           PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/old_rdma_core)
target_link_libraries(exporter_for_old_rdma_core PRIVATE ibfabric_main)
