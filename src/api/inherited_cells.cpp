#include "api/inherited_cells.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "array/block_array.hpp"
#include "plan/structure/concat.hpp"

namespace chunkwise::internal {

namespace {

/// The chunks of `node`, from those of its `input`. An extent of 0 is not yet chosen.
Coords chunks_through(const Node& node, const Node& input, const Coords& chunk) {
  Coords result(node.rank(), 0);
  if (const auto* selection = node.as<View>()) {
    for (int source = 0; source < input.rank(); ++source) {
      const auto& [axis, indices] = selection->map.axes[source];
      if (axis == AxisMap::kFixed || chunk[source] == 0) continue;
      const std::int64_t step = indices.is_one_run() ? std::abs(indices.runs().front().step) : 1;
      result[axis] = ceil_div(chunk[source], std::max<std::int64_t>(step, 1));
    }
    return result;
  }
  if (node.as<SlidingWindow>() != nullptr) {
    result = chunk;
    result.push_back(node.shape().back());
    return result;
  }
  for (int axis = 0; axis < node.rank(); ++axis) {
    const int source = axis + input.rank() - node.rank();
    if (source < 0) continue;
    if (input.shape()[source] == node.shape()[axis] || concatenation_axis(node) == axis) {
      result[axis] = std::min(chunk[source], input.shape()[source]);
    }
  }
  return result;
}

}  // namespace

Coords inherited_cell(const Node& root, Inherited kind) {
  std::vector<const Node*> path{&root};
  while (!path.back()->inputs().empty()) {
    path.push_back(std::ranges::max_element(path.back()->inputs(), {}, &Node::size)->get());
  }
  Coords chunk(path.back()->rank(), 0);
  if (const auto* loaded = path.back()->as<Load>(); loaded && !loaded->source->memory()) {
    const auto* blocks = dynamic_cast<const BlockArray*>(loaded->source.get());
    chunk = blocks != nullptr && kind == Inherited::Chunks ? blocks->geometry().chunk_shape
                                                           : loaded->source->block_shape();
  }
  for (std::size_t i = path.size() - 1; i > 0; --i) {
    chunk = chunks_through(*path[i - 1], *path[i], chunk);
  }
  return chunk;
}

}  // namespace chunkwise::internal
