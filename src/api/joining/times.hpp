#pragma once

#include <cstddef>
#include <vector>

#include "api/joining/pieces.hpp"

namespace chunkwise::internal {

/// Whether no two pieces state different units or calendars.
bool have_same_units(const Pieces& pieces);

/// The decoded pieces, counted from the first one's reference date, in the longest step in which
/// whole numbers stay whole. Throws ValueError unless all are times that can be compared.
std::vector<Array> in_common_units(const Pieces& pieces, const std::vector<Array>& decoded);

/// The positions of a coordinate's pieces in the order of their values, which descends if theirs
/// all do. Throws ValueError if two overlap.
std::vector<std::size_t> order_of(const Pieces& coordinate, const JoinOptions& options);

}  // namespace chunkwise::internal
