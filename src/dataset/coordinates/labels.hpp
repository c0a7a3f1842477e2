#pragma once

#include <optional>
#include <vector>

#include "chunkwise/array.hpp"
#include "index/index_list.hpp"

namespace chunkwise::internal {

/// The values of a real array, in a type that holds every int64 and float64. Missing ones are NaN.
std::vector<long double> numbers_of(const Array& array);

/// The values of a coordinate of one axis, in terms that do not depend on how they were stored:
/// decoded, and dates counted from one day.
class Labels {
 public:
  /// Of a decoded array. Empty unless it has one axis, and holds real numbers or text.
  static std::optional<Labels> of(const Array& coordinate);

  [[nodiscard]] Labels at(const IndexList& indices) const;
  [[nodiscard]] Labels reversed() const { return at(Run{size() - 1, -1, size()}); }
  [[nodiscard]] std::int64_t size() const { return std::ssize(values_); }

  /// Up to the rounding of float32, if either was stored so. NaN equals NaN.
  [[nodiscard]] bool equals(const Labels& other) const;
  /// Whether they are equal once both are sorted.
  [[nodiscard]] bool equals_in_any_order(const Labels& other) const;

 private:
  std::vector<long double> values_;
  /// How far rounding may have moved a value.
  long double slack_ = 0;
};

}  // namespace chunkwise::internal
