#pragma once

#include <cstddef>
#include <vector>

#include "dataset/joining/parts.hpp"

namespace chunkwise::internal {

/// Whether no two parts state different units or calendars.
bool have_same_units(const FileParts& parts);

/// The decoded parts, such that joining them rounds no count of `units` and keeps what is missing
/// so: fine steps that were all stored as integers are int64, and beside floats NaT is NaN.
std::vector<Array> in_common_type(const FileParts& parts, std::vector<Array> decoded,
                                  const std::string& units);

/// The decoded parts, counted from the first one's reference date, in the longest step in which
/// whole numbers stay whole. Throws ValueError unless all are times that can be compared.
std::vector<Array> in_common_units(const FileParts& parts, std::vector<Array> decoded);

/// The positions of a coordinate's parts in the order of their values, which descends if theirs
/// all do. Empty for text, which has no order. Throws ValueError if two overlap.
std::vector<std::size_t> order_of(const FileParts& coordinate, const JoinOptions& options);

}  // namespace chunkwise::internal
