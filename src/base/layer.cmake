pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
find_package(hwy REQUIRED)
target_link_libraries(chunkwise_base PUBLIC Threads::Threads hwy::hwy PRIVATE PkgConfig::hwloc)
target_compile_definitions(chunkwise_base PRIVATE CHUNKWISE_VERSION="${PROJECT_VERSION}")
