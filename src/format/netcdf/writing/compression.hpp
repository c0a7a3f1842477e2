#pragma once

#include <string>

#include "array/layout_choice.hpp"
#include "format/netcdf/hdf5/library.hpp"

namespace chunkwise::internal::hdf5 {

/// Settles the block, which is netCDF's chunk, and the codec. Throws ValueError for a codec that
/// netCDF has no filter for.
Layout netcdf_layout(Layout layout, const Coords& shape, DType dtype);

/// Adds the filters for a list of Zarr codecs to a dataset's creation properties. Needs the lock.
void set_filters(hid_t properties, const std::string& codecs);

}  // namespace chunkwise::internal::hdf5
