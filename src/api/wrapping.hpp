#pragma once

#include <functional>

#include "array/source.hpp"
#include "chunkwise/array.hpp"

namespace chunkwise::internal {

using ForeignRead = std::function<void(const Window&, void*)>;

/// Null unless `source` is a wrapped ForeignArray.
const ForeignRead* foreign_read_of(const Source& source);

}  // namespace chunkwise::internal
