#pragma once

#include <cstdint>
#include <string>

#include "base/coords.hpp"
#include "codec/type_string.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

struct NpyHeader {
  StoredType type;
  Coords shape;
  bool fortran_order;
  /// Where the values begin.
  std::uint64_t size;
};

/// Throws DataError if it is malformed or unsupported, or if the file is too short for it.
NpyHeader read_npy_header(const Value& file);

/// Of the values in the file, in bytes.
Coords npy_strides(const NpyHeader& header);

/// A box of up to 1 MiB whose elements follow each other in the file.
Coords npy_slab(const NpyHeader& header);

/// The bytes before little-endian values in C order.
std::string npy_header_for(const Coords& shape, DType dtype);

}  // namespace chunkwise::internal
