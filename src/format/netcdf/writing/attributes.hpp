#pragma once

#include <optional>
#include <string>

#include "format/netcdf/hdf5/library.hpp"
#include "format/netcdf/typed_attributes.hpp"

namespace chunkwise::internal::hdf5 {

// All of these need the lock.

/// Writes a user's attributes, each in the first type that holds it. `variable` is the stored
/// dtype of the variable that has them. Throws ValueError for a name that netCDF does not allow.
void write_attributes(hid_t object, const TypedAttributes& attributes,
                      std::optional<DType> variable);

/// As netCDF's `char`.
void write_text_attribute(hid_t object, const std::string& name, const std::string& text);

/// `values` are of the `type`, and as many as the `space` has.
void write_raw_attribute(hid_t object, const std::string& name, hid_t type, hid_t space,
                         const void* values);

}  // namespace chunkwise::internal::hdf5
