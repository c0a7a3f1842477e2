#pragma once

#include <optional>

#include "chunkwise/array.hpp"
#include "ops/index/masked.hpp"

namespace chunkwise::internal {

/// A key that is one mask over a whole array and selects much of it, as in `a[a > 0]`. It is kept
/// compressed, where a smaller one becomes a list of points that touches only their blocks.
class LargeMask {
 public:
  /// Empty for any other key. Evaluates a mask that might be large, and puts its values in `key`.
  static std::optional<LargeMask> take_from(Key& key, const Coords& shape);

  [[nodiscard]] NodePtr select_from(const NodePtr& values) const;
  /// The mask's values, in the shape of the array.
  [[nodiscard]] NodePtr flags(const Coords& shape) const;

 private:
  CountedMask flat_;
};

}  // namespace chunkwise::internal
