#pragma once

#include <vector>

#include "base/coords.hpp"
#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"

namespace chunkwise::internal {

/// Axis numbers from 0, in the order given; all of them for `Axes{}`. Throws AxisError, and
/// ValueError for one that is repeated.
std::vector<int> axis_list(const Axes& axes, int rank);
/// The same as one flag for each axis.
std::vector<bool> axis_flags(const Axes& axes, int rank);

/// The names of a result whose axis `i` is axis `origins[i]` of the operand, or new if that is
/// negative.
Dims pick_dims(const Dims& dims, const std::vector<int>& origins);

/// The names of the broadcast of two operands, in a result of `rank` axes. Throws ValueError if
/// they give one axis different names.
Dims merge_dims(const Dims& a, const Dims& b, int rank);

/// Empty if no axis is named. Throws ValueError unless there is no name or one for each axis.
Dims checked_dims(const Dims& dims, int rank);

}  // namespace chunkwise::internal
