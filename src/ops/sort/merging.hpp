#pragma once

#include "ops/sort/sort.hpp"
#include "plan/algorithm.hpp"

namespace chunkwise::internal {

/// Adds passes that sort lanes too long for one worker: first in runs of `run_length`, a power of
/// two, and then by merging many runs at a time. Returns the values of `node`.
TemporaryPtr plan_merge_sort(Plan& plan, const PlannedCall& call, const SortRule& rule,
                             std::int64_t run_length);

/// The most memory that those passes need on a worker for each element of `run_length`.
std::int64_t merge_bytes_per_element(DType keys);

}  // namespace chunkwise::internal
