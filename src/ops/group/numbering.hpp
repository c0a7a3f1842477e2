// From labels of any type to the numbers of their groups.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/elementwise.hpp"

namespace chunkwise::internal {

struct Numbering {
  std::int64_t count;
  /// int32 in the labels' shape, and -1 for a label that has no group.
  NodePtr numbers;
  /// The same in C order. Null unless they are in memory, and then each number occurs.
  std::shared_ptr<const std::vector<std::int32_t>> held{};
};

/// Numbers the distinct labels in increasing order, which reads them at once. With `hold` they are
/// read into memory, and otherwise the numbers stay lazy. Throws ValueError for NaN or NaT.
Numbering number_distinct(const NodePtr& labels, bool hold);

/// Lazily, the place of each label among `groups`: a count, or labels that increase.
Numbering number_among(const NodePtr& labels, const NodePtr& groups);

/// The least and the greatest of some integers, found at once and in one read. They are cast to
/// int64 first, which may wrap.
std::pair<std::int64_t, std::int64_t> integer_range(const NodePtr& integers);

}  // namespace chunkwise::internal
