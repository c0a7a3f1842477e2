#pragma once

#include <memory>

#include "format/netcdf/hdf5/reading.hpp"
#include "format/netcdf/hdf5/types.hpp"
#include "format/netcdf/variable.hpp"

namespace chunkwise::internal::hdf5 {

/// Sets how the blocks of `variable` lie in the file, and with that its partition, codec and byte
/// order. Needs the lock. Throws DataError if they cannot be read.
void place_blocks(FileVariable& variable, const ReadFilePtr& file, hid_t dataset, hid_t properties,
                  ElementType type);

}  // namespace chunkwise::internal::hdf5
