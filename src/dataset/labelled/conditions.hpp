#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/labelled/state.hpp"

namespace chunkwise::internal {

/// What a user writes as "NAME=VALUES": values and ranges `A..B`, with commas between them.
struct Condition {
  /// Throws ValueError unless it has that form.
  static Condition parse(std::string_view text);

  std::string name;
  std::string values;
};

/// Which elements of a coordinate a condition selects.
struct Matches {
  /// The coordinate that was searched.
  std::string coordinate;
  /// In C order.
  std::vector<bool> chosen;
  /// For longitudes, the multiple of 360 that brings each into the range that was asked for.
  std::vector<double> turns{};
};

/// Whether `match_labels` takes this name: that of a coordinate, or of a field of the dates.
bool selects_by(const DatasetState& dataset, const std::string& name);

/// Throws ValueError, with the coordinate's range, if any value or range matches nothing.
Matches match_labels(const DatasetState& dataset, const Condition& condition, bool nearest);

/// The positions that integers, ranges `A..B` and Python's slices name, in the order given. Throws
/// ValueError if one is out of range or names none.
std::vector<std::int64_t> match_positions(const Condition& condition, std::int64_t extent);

}  // namespace chunkwise::internal
