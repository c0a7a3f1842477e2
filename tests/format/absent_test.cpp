// What a build without netCDF, Blosc2 or TIFF has in their place, under other names.

#include <gmock/gmock.h>

#include "store/memory_store.hpp"

// NOLINTBEGIN(bugprone-suspicious-include, readability-identifier-naming)
#define open_netcdf absent_open_netcdf
#define open_hdf5 absent_open_hdf5
#define begin_netcdf_draft absent_begin_netcdf_draft
#define netcdf_storage_of absent_netcdf_storage_of
#define open_defined_netcdf absent_open_defined_netcdf
#define open_blosc2 absent_open_blosc2
#define begin_blosc2_draft absent_begin_blosc2_draft
#define begin_blosc2_bytes absent_begin_blosc2_bytes
#define open_tiff absent_open_tiff
#define tiff_dataset_of absent_tiff_dataset_of
#include "format/blosc2/absent.cpp"
#include "format/netcdf/absent.cpp"
#include "format/tiff/absent.cpp"
// NOLINTEND(bugprone-suspicious-include, readability-identifier-naming)

namespace chunkwise::internal {
namespace {

auto names(const char* option) {
  return testing::ThrowsMessage<DataError>(testing::HasSubstr(option));
}

TEST(AbsentFormat, NamesItsOption) {
  const Location file{make_memory_store(), "x"};
  Bytes frame;
  EXPECT_THAT([&] { open_netcdf(file, ""); }, names("CHUNKWISE_NETCDF"));
  EXPECT_THAT([&] { open_hdf5(file, ""); }, names("CHUNKWISE_NETCDF"));
  EXPECT_THAT([&] { begin_netcdf_draft(file, {}); }, names("CHUNKWISE_NETCDF"));
  EXPECT_THAT([&] { open_blosc2(file, ""); }, names("CHUNKWISE_BLOSC2"));
  EXPECT_THAT([&] { begin_blosc2_draft(file, {}); }, names("CHUNKWISE_BLOSC2"));
  EXPECT_THAT([&] { begin_blosc2_bytes(frame); }, names("CHUNKWISE_BLOSC2"));
  EXPECT_THAT([&] { open_tiff(file, ""); }, names("CHUNKWISE_TIFF"));
}

}  // namespace
}  // namespace chunkwise::internal
