add_executable(nvidia_tests capture_test.cc collectors_test.cc decoders_test.cc load_test.cc
                            requests_test.cc)
target_compile_options(nvidia_tests PRIVATE -O0)
target_link_libraries(nvidia_tests PRIVATE fabric_model GTest::gmock_main)
add_test(NAME nvidia COMMAND nvidia_tests)

pkg_check_modules(UMAD REQUIRED IMPORTED_TARGET libibumad)
add_executable(nvidia_probe probe.cc)
target_compile_options(nvidia_probe PRIVATE -O0)
target_link_libraries(nvidia_probe PRIVATE ibfabric_fabric PkgConfig::UMAD)
