#pragma once

#include "plan/algorithm.hpp"

namespace chunkwise::internal {

struct SortRule {
  /// What the result holds, in the order of the sorted keys. The numbers are serialised.
  enum class Gives : std::uint8_t {
    Keys,
    /// The place along the axis that each key came from.
    Positions,
    /// The elements of a second input, of int64 and the same shape.
    Companions,
  };

  int axis = 0;
  bool descending = false;
  Gives gives = Gives::Keys;
};

/// A stable sort of each lane of the first input, of any type and any length.
NodePtr sorted(const std::vector<NodePtr>& inputs, const SortRule& rule);

// For lanes that are too long for one worker, in merging.cpp.

/// Adds passes that sort the lanes first in runs of `run_length`, a power of two, and then by
/// merging many runs at a time.
TemporaryPtr plan_merge_sort(Plan& plan, const PlannedCall& call, const SortRule& rule,
                             std::int64_t run_length);

/// The most memory that those passes need on a worker for each element of `run_length`, where an
/// int64 travels with each key if it `carries`.
std::int64_t merge_bytes_per_element(DType keys, bool carries);

}  // namespace chunkwise::internal
