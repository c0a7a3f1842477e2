// The node of all filters: steps that run one after another within each cell.
#pragma once

#include <string>
#include <vector>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// Gives each element a weighted sum of its neighbours, or without weights, one of them by rank.
struct FilterStep {
  static constexpr std::int64_t kMostNeighbours = 1 << 15;

  Coords window;
  /// How many positions of the window lie before the element, along each axis.
  Coords before;
  /// The C-order number in the window of each neighbour. There is at least one.
  std::vector<std::int64_t> neighbours;
  /// These three are as in WeightedSum.
  std::vector<double> weights{};
  int pairing = 0;
  double divisor = 1;
  std::int64_t rank = 0;
};

struct ImageFilter {
  /// All have weights, or none has. Only a constant edge may lie across several steps' windows.
  std::vector<FilterStep> steps;
  /// SciPy's mode for each axis.
  std::vector<std::string> modes;
  double cval;
};

/// Throws ValueError if a window of that shape has no position, or too many.
void check_window(const Coords& window);

/// The result of each step has the type `dtype`.
NodePtr filtered(const NodePtr& image, const ImageFilter& filter, DType dtype);

}  // namespace chunkwise::internal
