#pragma once

#include <vector>

#include "runtime/plan.hpp"

namespace chunkwise::internal {

/// An array to evaluate, and where it goes.
struct Request {
  NodePtr node;
  TargetPtr target;
};

/// Adds the passes for `stores` and for the Reduce nodes in `reductions`, all with planned inputs.
/// Those that have a shape and an input in common share a pass where the budget allows. Returns the
/// result of each reduction.
std::vector<InputPtr> plan_sweeps(Plan& plan, const std::vector<Request>& stores,
                                  const std::vector<NodePtr>& reductions);

/// Adds the pass for one store, whose target has blocks. With one thread they arrive chunk by chunk
/// in C order, whatever the inputs' blocks are.
void plan_in_order(Plan& plan, const Request& store);

}  // namespace chunkwise::internal
