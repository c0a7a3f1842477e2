#pragma once

#include <cstdint>
#include <vector>

#include "format/netcdf/hdf5/library.hpp"

namespace chunkwise::internal::hdf5 {

// Dimension scales, which netCDF's dimensions are made of. All of these need the lock.

bool is_scale(hid_t object);

/// Whether it stands for a netCDF dimension that has no coordinate variable.
bool is_bare_dimension(hid_t object);

/// The address of the first scale of each axis, or 0. Empty if no axis has one.
std::vector<haddr_t> attached_scales(hid_t dataset);

/// netCDF's numbers for the dimensions of a variable, if it has noted them.
std::vector<int> dimension_ids(hid_t dataset);

/// An entry of a scale's list of uses, as `scale_reference_type` lays it out.
struct ScaleReference {
  hobj_ref_t dataset;
  int axis;
};

Id scale_reference_type();

/// Some may lead to datasets that were deleted.
std::vector<ScaleReference> references_of(hid_t scale);

struct ScaleUse {
  Id dataset;
  int axis;
};

std::vector<ScaleUse> uses_of(hid_t scale);

bool is_unlimited(hid_t scale);

/// An unlimited dimension is as long as its longest variable.
std::int64_t length_of(hid_t scale);

}  // namespace chunkwise::internal::hdf5
