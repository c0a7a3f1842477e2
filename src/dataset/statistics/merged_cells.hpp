#pragma once

#include <map>
#include <string>
#include <vector>

#include "dataset/statistics/periods.hpp"

namespace chunkwise::internal {

/// Which positions along a dimension give each position of a result. By default, all give one.
struct Merging {
  std::optional<Groups> groups{};
  /// If not 0, each run of so many positions gives one.
  std::int64_t window = 0;
  /// If not empty, the groups are those of a climatology, and these are their times.
  std::vector<Nanoseconds> typical{};
};

/// The dimension's coordinate after `merging`, and its bounds. Each cell reaches from the first
/// bound of its members to the last, and a time is that of the middle member. Empty unless the
/// dimension has a coordinate of numbers or times.
std::map<std::string, Array> merged_coordinate(const DatasetState& dataset,
                                               const std::string& dimension,
                                               const Merging& merging);

}  // namespace chunkwise::internal
