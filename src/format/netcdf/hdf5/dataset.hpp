#pragma once

#include <string>
#include <vector>

#include "format/netcdf/hdf5/reading.hpp"
#include "format/netcdf/variable.hpp"

namespace chunkwise::internal::hdf5 {

/// `groups` are those that it lies in. Needs the lock. Throws DataError if it cannot be read.
FileVariable describe_dataset(const ReadFilePtr& file, hid_t dataset, const std::string& path,
                              const std::vector<haddr_t>& groups);

}  // namespace chunkwise::internal::hdf5
