#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plan/algorithm.hpp"

namespace chunkwise::internal {

/// What the planner has decided about one node of the user's graph.
struct Step {
  NodePtr node;
  /// The places of its inputs among the steps.
  std::vector<std::size_t> inputs{};
  /// The part of it that the results depend on. Nothing, if they do not.
  std::optional<Region> needed{};
  /// For a reduction or an algorithm: what it computes, and from what.
  std::optional<Algorithm::Narrowed> narrowed{};
  /// Whether its values are kept as an intermediate result, not computed where they are used.
  bool materialized = false;
  /// How many reductions lie, one after another, between it and the sources.
  int level = 0;
};

/// The steps for all nodes under `roots`, each after its inputs, and then the place of each root.
std::pair<std::vector<Step>, std::vector<std::size_t>> analyze(std::span<const NodePtr> roots);

}  // namespace chunkwise::internal
