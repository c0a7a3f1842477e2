#pragma once

#include <memory>
#include <vector>

#include "graph/node.hpp"
#include "runtime/kernels/expression.hpp"
#include "runtime/reading/input.hpp"

namespace chunkwise::internal {

/// The input holds the values of `region`, and nothing asks for any others.
struct Part {
  Region region;
};

/// A vertex of the physical graph: element-wise work and views, over the inputs that a pass can
/// read. All else in the user's graph has become such an input, so any planned graph fits one
/// formula.
class Planned final : public Vertex<Planned, InputPtr, Constant, Iota, Apply, View, Part> {
 public:
  using Vertex::Vertex;
};

using PlannedPtr = Planned::Ptr;

/// An operation that is about to be planned: the part of its result that is needed, and its inputs,
/// which are planned already.
struct PlannedCall {
  Coords shape;
  DType dtype;
  std::vector<PlannedPtr> inputs;
};

struct PlannedReduction : PlannedCall {
  Reduce reduce;
};

/// How any block of a result is computed from planned inputs. The functions are thread-safe.
struct Computation {
  /// For `explain`, as a noun.
  std::string name;
  Coords block_shape;
  /// All that `compute` evaluates, each element at most once when each block is computed once.
  std::vector<Expression> inputs;
  /// The memory that `compute` takes from the worker, beyond what the inputs need.
  std::int64_t own_bytes;
  /// Writes the values of `box`, which is one block cut to the array, to `out`, a whole block.
  std::function<void(Worker& worker, const Box& box, const Strided& out)> compute;
  /// Tells what `compute` will evaluate, so that remote blocks are fetched in time. May be empty.
  std::function<void(const Box& box, const Foresight& tell)> foresee{};
  /// A box of blocks that read the same blocks, so that a pass should visit them together.
  Coords group_shape = block_shape;
  /// Whether computing a block takes much longer than storing it and reading it back.
  bool is_costly = false;
};

/// Values whose blocks are computed in the pass that reads them.
PlannedPtr on_demand(const Coords& shape, DType dtype, Computation computation);

PlannedPtr make_planned(const Coords& shape, DType dtype, Planned::Kind kind,
                        std::vector<PlannedPtr> inputs = {});
PlannedPtr leaf(const InputPtr& input);
PlannedPtr view(const PlannedPtr& input, const IndexMap& map);
/// Stands for values that are empty, or that nothing reads.
PlannedPtr placeholder(const Coords& shape, DType dtype);

}  // namespace chunkwise::internal
