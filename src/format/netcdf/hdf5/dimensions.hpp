#pragma once

#include <vector>

#include "format/netcdf/hdf5/reading.hpp"

namespace chunkwise::internal::hdf5 {

/// One for each axis. `groups` are those that the dataset lies in. Needs the lock.
std::vector<Dimension> dimensions_of(const ReadFile& file, hid_t dataset, const std::string& name,
                                     const std::vector<haddr_t>& groups);

}  // namespace chunkwise::internal::hdf5
