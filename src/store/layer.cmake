pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
target_link_libraries(chunkwise_store PUBLIC chunkwise_base PRIVATE PkgConfig::libzip)
