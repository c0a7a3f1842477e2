#pragma once

#include "format/netcdf/hdf5/library.hpp"
#include "format/netcdf/typed_attributes.hpp"

namespace chunkwise::internal::hdf5 {

// All of these need the lock.

/// Those that netCDF shows, in the order of their creation if that is known. Those that are
/// neither real numbers nor text are left out.
TypedAttributes read_attributes(hid_t object);

/// Null if it is absent, or of a type that is left out.
Json read_attribute(hid_t object, const char* name);

/// For an attribute of variable length: the bytes of each of its lists.
std::vector<std::string> read_lists(hid_t attribute, std::size_t itemsize);

/// Throws DataError past the limit.
std::size_t count_values(hid_t attribute);

}  // namespace chunkwise::internal::hdf5
