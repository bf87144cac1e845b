add_library(fuzz_targets STATIC fabric_targets.cc file_targets.cc nvidia_target.cc
                                request_target.cc rig.cc targets.cc)
target_link_libraries(fuzz_targets PUBLIC ibfabric_exporter_lib fabric_model)

add_executable(fuzz_seed_tests seeds_test.cc)
target_compile_definitions(fuzz_seed_tests PRIVATE SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
target_link_libraries(fuzz_seed_tests PRIVATE fuzz_targets GTest::gtest_main)
add_test(NAME fuzz_seeds COMMAND fuzz_seed_tests)

if(IBFABRIC_SANITIZERS MATCHES fuzzer-no-link)
  add_executable(fuzzer fuzzer.cc)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
