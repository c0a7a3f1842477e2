#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "plan/algorithm.hpp"

namespace chunkwise::internal {

// The lane shape, for sorts and quantiles. A lane is the elements that differ only along some
// chosen axes. The operation supplies a loop over a batch of whole lanes, and this gathers them.

/// Some whole lanes, which the loop fetches in the layout that suits it.
struct LaneBatch {
  Worker& worker;
  std::span<const Expression> inputs;
  const std::vector<bool>& axes;
  /// Where the lanes lie in the inputs.
  Box box;
  /// The shape of their results.
  Coords result_shape;

  /// Writes the lanes of an input to `room`, `between` bytes apart and their elements `within`.
  void gather(std::size_t input, void* room, std::int64_t between, std::int64_t within) const;
};

struct LaneLoop {
  /// For `explain`, as a noun.
  std::string name;
  /// True for each axis along which the lanes run.
  std::vector<bool> axes;
  /// The memory that decides how many lanes make a batch.
  std::int64_t bytes_per_lane;
  /// All memory that `run` takes for a batch of that many lanes.
  std::function<std::int64_t(std::int64_t lanes)> scratch_bytes;
  /// Returns where it has put the results, in memory that it takes from the worker. Thread-safe.
  std::function<Strided(const LaneBatch&)> run;
  /// Whether the result, which must have no more axes, is computed on demand whatever its length.
  bool is_always_on_demand = false;
};

/// The result has the inputs' extents across the lanes, any along them, and may have more axes in
/// front. One of the inputs' size is computed on demand, in the pass that reads it. A smaller one
/// gets a pass of its own, since it is likely to be read many times.
PlannedPtr plan_lanes(Plan& plan, const PlannedCall& call, const LaneLoop& loop);

/// `shape` with extent 1 along `axes`: one position for each lane.
Coords lane_grid(Coords shape, const std::vector<bool>& axes);

/// The strides of a box whose lanes lie `between` bytes apart and their elements `within`, both in
/// C order.
Coords lane_strides(const Coords& shape, const std::vector<bool>& axes, std::int64_t between,
                    std::int64_t within);

/// `box`, made smaller if its elements, at `bytes_each`, would take much memory.
Coords affordable_box(const Plan& plan, Coords box, std::int64_t bytes_each);

/// Memory for a box of `shape`, in which each lane along `axis` is contiguous and follows the last.
Strided take_lanes(Worker& worker, const Coords& shape, int axis, DType dtype);

/// Evaluates `box` into such memory.
Strided evaluate_lanes(Worker& worker, const Expression& expression, const Box& box, int axis);

inline Coords with_extent(Coords shape, int axis, std::int64_t extent) {
  shape[axis] = extent;
  return shape;
}

inline Coords with_first(std::int64_t first, const Coords& rest) {
  Coords all{first};
  for (const std::int64_t number : rest) all.push_back(number);
  return all;
}

}  // namespace chunkwise::internal
