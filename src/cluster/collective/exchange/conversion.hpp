#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "chunkwise/scalar.hpp"

namespace chunkwise::internal::inline collective {

/// How floats become integers by the CF attributes `scale_factor`, `add_offset` and `_FillValue`.
struct Packing {
  /// Whether the attributes, which are JSON text, tell how floats of `from` are stored as `to`.
  static bool applies(DType from, DType to, const std::string& attrs);
  /// Empty unless they do. Throws ValueError if the scale or the offset is of no use.
  static std::optional<Packing> of(DType from, DType to, const std::string& attrs);

  double scale;
  double offset;
  /// The stored type, or by `_Unsigned` that of the other signedness.
  DType integers;
  /// NaN becomes the first of them.
  std::vector<Scalar> markers;
  /// The attributes that suit the floats themselves.
  std::string unpacked_attrs;
};

/// Throws TypeError unless buffers of `from` can be stored as `to`. `what` names the array.
void check_storable(DType from, DType to, std::string_view what);

/// Converts dense, aligned values. Throws OverflowError for one that integers of `to` cannot hold,
/// and ValueError for NaN that is to be packed without a marker.
void convert_values(MutableBytes out, DType to, ByteView values, DType from,
                    const std::optional<Packing>& packing);

/// Throws TypeError unless a buffer of `to` takes each value of `from`, or a float near it.
void check_readable(DType from, DType to, std::string_view what);

}  // namespace chunkwise::internal::inline collective
