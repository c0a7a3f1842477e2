pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
find_package(hwy REQUIRED)
target_link_libraries(chunkwise_base PUBLIC Threads::Threads hwy::hwy PRIVATE PkgConfig::hwloc)
set_source_files_properties(base/config.cpp PROPERTIES COMPILE_DEFINITIONS CHUNKWISE_VERSION="${PROJECT_VERSION}")
