pkg_check_modules(compressors REQUIRED IMPORTED_TARGET blosc libzstd liblz4 libdeflate libisal
  liblzma)
find_library(ZFP_LIBRARY zfp REQUIRED)
find_package(BZip2 REQUIRED)
target_link_libraries(chunkwise_codec
  PUBLIC chunkwise_base nlohmann_json::nlohmann_json
  PRIVATE PkgConfig::compressors BZip2::BZip2 ${ZFP_LIBRARY})
