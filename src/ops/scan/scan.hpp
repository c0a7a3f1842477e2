#pragma once

#include "graph/node.hpp"

namespace chunkwise::internal {

/// What a running result runs along: an axis from 0, and the positions where it begins anew.
struct Along {
  Along(int lanes_axis) : axis(lanes_axis) {}

  int axis;
  std::vector<std::int64_t> restarts;
};

/// The running Fold::Sum or Fold::Product, in the input's type and strictly in order.
NodePtr scan(const NodePtr& input, const Along& along, Fold fold);

/// NumPy's `accumulate` of the ufunc of that name, with its types.
NodePtr accumulated(const NodePtr& input, const Along& along, std::string_view function);

inline constexpr std::int64_t kNoLimit = INT64_MAX;

/// Replaces up to `limit` missing values after each one that is there, or before it.
NodePtr forward_filled(const NodePtr& input, const Along& along, std::int64_t limit = kNoLimit);
NodePtr backward_filled(const NodePtr& input, const Along& along, std::int64_t limit = kNoLimit);

}  // namespace chunkwise::internal
