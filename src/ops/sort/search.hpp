#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

/// What to find out about a value from a sorted table. The numbers are serialised.
enum class Question : std::uint8_t {
  /// As int64, how many of the table's elements are less than it, or are not greater.
  CountLess,
  CountNotGreater,
  /// As a bool, whether the table has an element that sorts with it. NaN does with NaN.
  Contains,
};

/// The answer for each of `values`. `table` has one axis, their type and any length.
NodePtr search(const NodePtr& table, const NodePtr& values, Question question);

}  // namespace chunkwise::internal
