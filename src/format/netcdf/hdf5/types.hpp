#pragma once

#include <string>
#include <vector>

#include "format/netcdf/hdf5/library.hpp"

namespace chunkwise::internal::hdf5 {

// All of these need the lock.

/// What an HDF5 type is to us.
struct ElementType {
  DType dtype;
  /// What to ask the library for, to get values of `dtype`; or C strings, for `string_`.
  Id in_memory;
  /// Whether the stored bytes are such values, but for their order.
  bool is_plain = false;
  bool big_endian = false;
};

/// Throws a DataError that names a type which has no dtype.
ElementType element_type(hid_t stored);

/// The type that is written for a number, `string_` or S1. Complex numbers are as h5py has them.
Id type_for(DType dtype);

/// The fill value among the creation properties of a dataset of `string_`, as UTF-8.
std::string fill_string(hid_t properties, const ElementType& type);

/// The names of the fields of a compound type, or of the values of an enum.
std::vector<std::string> member_names(hid_t type);

}  // namespace chunkwise::internal::hdf5
