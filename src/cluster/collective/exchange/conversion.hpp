#pragma once

#include <string_view>

#include "base/bytes.hpp"
#include "chunkwise/dtype.hpp"

namespace chunkwise::internal::inline collective {

/// Throws TypeError unless buffers of `from` can be stored as `to`. `what` names the array.
void check_storable(DType from, DType to, std::string_view what);

/// Converts dense, aligned values. Throws OverflowError for an integer that `to` cannot hold.
void convert_values(MutableBytes out, DType to, ByteView values, DType from);

/// Throws TypeError unless a buffer of `to` takes each value of `from`, or a float near it.
void check_readable(DType from, DType to, std::string_view what);

}  // namespace chunkwise::internal::inline collective
