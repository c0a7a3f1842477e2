// For a build without netCDF and HDF5.

#include "base/fail.hpp"
#include "format/netcdf/netcdf.hpp"

namespace chunkwise::internal {

namespace {

[[noreturn]] void fail_absent(const Location& file) {
  fail<DataError>("{} needs netCDF and HDF5, and chunkwise was built without CHUNKWISE_NETCDF",
                  file.path());
}

}  // namespace

std::optional<StoredNode> open_netcdf(const Location& file, const std::string& /*inner*/) {
  fail_absent(file);
}

std::optional<StoredNode> open_hdf5(const Location& file, const std::string& /*inner*/) {
  fail_absent(file);
}

std::unique_ptr<Draft> begin_netcdf_draft(const Location& target, const DraftOptions& /*options*/) {
  fail_absent(target);
}

std::string netcdf_storage_of(const BlockArray& /*blocks*/) { return ""; }

std::unique_ptr<DefinedFile> open_defined_netcdf(const std::string& /*path*/) { return nullptr; }

}  // namespace chunkwise::internal
