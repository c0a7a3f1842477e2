#pragma once

#include <string_view>
#include <vector>

#include "chunkwise/array.hpp"

namespace chunkwise::internal {

/// One number for each axis. Axes with the same number run together.
using AxisLabels = std::vector<int>;

struct LabelledArray {
  Array array;
  AxisLabels labels;
};

/// Multiplies the operands and sums over the labels that `output` lacks, as `einsum` does. An
/// extent of 1 broadcasts. Throws ValueError, naming `function`, if the extents or names of axes
/// conflict.
Array contract(std::string_view function, const std::vector<LabelledArray>& operands,
               const AxisLabels& output);

}  // namespace chunkwise::internal
