#pragma once

#include <string_view>

namespace chunkwise::internal::hdf5 {

/// Throws ValueError unless netCDF allows the name. `what` is such as "a dimension".
void check_netcdf_name(std::string_view name, std::string_view what);

}  // namespace chunkwise::internal::hdf5
