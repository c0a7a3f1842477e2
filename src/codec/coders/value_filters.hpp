#pragma once

#include <optional>

#include "codec/stages.hpp"
#include "codec/type_string.hpp"

namespace chunkwise::internal {

// numcodecs' filters that compute on values and may change their type. They only decode: most of
// them would change a value in silence when encoding it.

/// How to get from stored items back to plain ones.
struct Restoration {
  struct Scaling {
    double scale;
    double offset;
  };

  StoredType stored;
  StoredType plain;
  /// `item / scale + offset`, before the conversion.
  std::optional<Scaling> scaling{};
  /// A running sum, after the conversion.
  bool accumulate = false;
};

/// Casts dense real numbers of any alignment. An integer that does not fit wraps around, and a
/// float that no integer of `to_type` holds becomes the nearest one.
void convert_items(DType from_type, ByteView from, DType to_type, MutableBytes to);

ByteCodecPtr make_restoring_filter(const Restoration& restoration);

/// Eight bools in a byte, after one that counts the unused bits.
ByteCodecPtr make_bit_unpacker();

}  // namespace chunkwise::internal
