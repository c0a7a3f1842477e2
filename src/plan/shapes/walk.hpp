#pragma once

#include <vector>

#include "runtime/plan.hpp"

namespace chunkwise::internal {

// A lane is the elements that differ only along some chosen axes: those that give one result.

/// Planned values that an algorithm's own pass reads cell by cell, in an order that decodes each
/// block about once.
struct Walk {
  Expression expression;
  Coords cell;
  Traversal traversal;
  /// The size of the values.
  std::int64_t bytes;

  /// Counts the numbers that fall beyond an edge too.
  [[nodiscard]] std::int64_t cells() const {
    return traversal.groups() * traversal.cells_per_group();
  }
  /// With one task for each cell.
  [[nodiscard]] Workload workload() const;
  /// The cell of that number, which is about to be evaluated. Empty beyond an edge.
  [[nodiscard]] std::optional<Box> enter(Worker& worker, std::int64_t number) const;
};

/// In cells that fit the CPU's cache. The nodes have one shape, and are the expression's outputs.
Walk walk_cells(Plan& plan, const std::vector<NodePtr>& nodes);

/// In cells of at most `lanes` whole lanes along `axes`. The cells form a regular grid.
Walk walk_lanes(Plan& plan, const NodePtr& node, const std::vector<bool>& axes, std::int64_t lanes);

/// `shape` with extent 1 along `axes`: one position for each lane.
Coords lane_grid(Coords shape, const std::vector<bool>& axes);

/// The strides of a box whose lanes lie `between` bytes apart and their elements `within`, both in
/// C order.
Coords lane_strides(const Coords& shape, const std::vector<bool>& axes, std::int64_t between,
                    std::int64_t within);

}  // namespace chunkwise::internal
