#pragma once

#include <vector>

#include "plan/sweep_planning.hpp"

namespace chunkwise::internal {

/// An array to evaluate, and where it goes.
struct Request {
  NodePtr node;
  TargetPtr target;
};

/// Adds all the passes that evaluate the requests. For a request with no target it adds those that
/// the node depends on, and the rest is left to the caller. Returns the planned nodes.
std::vector<PlannedPtr> plan_requests(Plan& plan, const std::vector<Request>& requests);

}  // namespace chunkwise::internal
