#pragma once

#include <memory>
#include <vector>

#include "graph/node.hpp"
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

PlannedPtr make_planned(const Coords& shape, DType dtype, Planned::Kind kind,
                        std::vector<PlannedPtr> inputs = {});
PlannedPtr leaf(const InputPtr& input);
PlannedPtr view(const PlannedPtr& input, const IndexMap& map);
/// Stands for values that are empty, or that nothing reads.
PlannedPtr placeholder(const Coords& shape, DType dtype);

}  // namespace chunkwise::internal
