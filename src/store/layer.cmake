pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
target_link_libraries(chunkwise_store PRIVATE PkgConfig::libzip)

option(CHUNKWISE_S3 "Read from HTTP, and read and write on S3" ON)
get_target_property(store_sources chunkwise_store SOURCES)
if(CHUNKWISE_S3)
  pkg_check_modules(remote_libraries REQUIRED IMPORTED_TARGET libcurl>=7.88 expat zlib)
  target_link_libraries(chunkwise_store PRIVATE PkgConfig::remote_libraries)
  list(FILTER store_sources EXCLUDE REGEX "/store/remote/absent\\.cpp$")
else()
  list(FILTER store_sources EXCLUDE REGEX "/store/remote/[^/]*$")
  # The settings need no library, and have a test of their own.
  list(APPEND store_sources store/remote/absent.cpp store/remote/aws_settings.cpp
       store/remote/text.cpp)
endif()
set_target_properties(chunkwise_store PROPERTIES SOURCES "${store_sources}")
