pkg_check_modules(UMAD REQUIRED IMPORTED_TARGET libibumad)

# NVIDIA's tools load the preloaded library too, and they have no sanitizer's runtime.
set_directory_properties(PROPERTIES LINK_OPTIONS "")
add_compile_options(-fno-sanitize=all)

add_library(nvidia_device STATIC device.cc registers.cc)
target_include_directories(nvidia_device PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(nvidia_device PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(nvidia_preload MODULE preload.cc steering.cc)
target_link_libraries(nvidia_preload PRIVATE nvidia_device PkgConfig::UMAD ${CMAKE_DL_LIBS})
set_target_properties(nvidia_preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
