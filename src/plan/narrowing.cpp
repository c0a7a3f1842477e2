#include "plan/narrowing.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "plan/structure/sliding.hpp"

namespace chunkwise::internal {

namespace {

/// Computed inputs call each other, so their nesting bounds the depth of the stack.
constexpr int kMaxNesting = 8;
/// A value that views reach in more ways than this is not computed again for each.
constexpr std::size_t kMaxWays = 16;
/// In a loop with a reduction in each step, every pass would repeat the work of all steps before
/// it. So the values are kept once their work has been in this many passes.
constexpr int kMaxPasses = 16;
/// Broadcasting repeats a computation. From these sizes on, a pass of its own costs less.
constexpr std::int64_t kRepeats = 4;
constexpr std::int64_t kLargeResult = std::int64_t{1} << 18;

/// What is known of the work below a node, down to the nearest values that are read.
struct Work {
  int nesting = 0;
  /// How many times it has had to wait for a further reduction.
  int waits = 0;
  bool is_costly = false;
  bool has_shifted_arithmetic = false;
  /// One number for each chain of views through which it is reached.
  std::set<std::size_t> ways;
};

bool is_costly(const Apply& apply) {
  constexpr std::array kCostly{Op::Library,    Op::Power,       Op::LogAddExp, Op::Sqrt,
                               Op::Divide,     Op::FloorDivide, Op::Remainder, Op::Fmod,
                               Op::Reciprocal, Op::User,        Op::Host};
  return std::ranges::find(kCostly, apply.op) != kCostly.end();
}

Algorithm::Narrowed narrow_reduction(const Node& node, const Region& needed) {
  const Reduce& reduce = *node.as<Reduce>();
  Region read = needed;
  for (int axis = 0; axis < node.rank(); ++axis) {
    if (!reduce.axes[axis]) continue;
    read[axis] = {0, 1, node.inputs().front()->shape()[axis]};
  }
  return {needed, std::vector(node.inputs().size(), read)};
}

bool has_algorithm(const Node& node) {
  return node.as<AlgorithmPtr>() != nullptr || node.as<SlidingWindow>() != nullptr;
}

/// For a node that is a reduction or has an algorithm.
Algorithm::Narrowed narrow(const Node& node, const Region& needed) {
  if (node.as<Reduce>() != nullptr) return narrow_reduction(node, needed);
  if (node.as<SlidingWindow>() != nullptr) return narrow_windows(node, needed);
  const auto& algorithm = std::get<AlgorithmPtr>(node.kind());
  Algorithm::Narrowed narrowed = algorithm->narrow(node, needed);
  if (!narrowed.algorithm) narrowed.algorithm = algorithm;
  return narrowed;
}

class Analysis {
 public:
  explicit Analysis(std::vector<Step>& steps) : steps_(steps), work_(steps.size()) {}

  void look_down(std::size_t place) {
    Step& step = steps_[place];
    Work& work = work_[place];
    const Node& node = *step.node;
    for (const std::size_t input : step.inputs) {
      step.level = std::max(step.level, steps_[input].level);
    }
    for (const std::size_t input : step.inputs) {
      work.nesting = std::max(work.nesting, work_[input].nesting);
      const Node& below = *steps_[input].node;
      if (below.size() <= node.size() / kRepeats) continue;
      const bool waits = steps_[input].level < step.level && below.as<Apply>() != nullptr;
      work.waits = std::max(work.waits, work_[input].waits + (waits ? 1 : 0));
      work.is_costly = work.is_costly || work_[input].is_costly;
      work.has_shifted_arithmetic = work.has_shifted_arithmetic ||
                                    work_[input].has_shifted_arithmetic ||
                                    (node.as<View>() != nullptr && below.as<Apply>() != nullptr);
    }
    if (const auto* apply = node.as<Apply>()) {
      work.is_costly = work.is_costly || is_costly(*apply);
      step.materialized = work.waits >= kMaxPasses;
      if (step.materialized) work.waits = 0;
    } else if (node.as<Reduce>() != nullptr) {
      ++step.level;
      work = {};
    } else if (has_algorithm(node)) {
      step.materialized = work.nesting == kMaxNesting;
      work = {.nesting = step.materialized ? 0 : work.nesting + 1, .ways = {}};
    }
  }

  void need(std::size_t place, const Region& region, const std::set<std::size_t>& ways) {
    if (product(region_shape(region)) == 0) return;
    std::optional<Region>& needed = steps_[place].needed;
    widen(needed ? *needed : needed.emplace(), region);
    std::set<std::size_t>& known = work_[place].ways;
    if (known.size() <= kMaxWays) known.insert(ways.begin(), ways.end());
  }

  /// All that use the node at `place` have been seen.
  void pass_needs_down(std::size_t place) {
    Step& step = steps_[place];
    const Node& node = *step.node;
    std::set<std::size_t> ways = std::move(work_[place].ways);
    if (!step.needed || (step.inputs.empty() && !has_algorithm(node))) return;

    if (node.as<Apply>() != nullptr) {
      step.materialized =
          step.materialized || (ways.size() > kMaxWays && work_[place].has_shifted_arithmetic);
      if (step.materialized) ways = {0};
      for (const std::size_t input : step.inputs) {
        const Coords& shape = steps_[input].node->shape();
        Region region(step.needed->end() - shape.size(), step.needed->end());
        for (int axis = 0; axis < shape.size(); ++axis) {
          if (shape[axis] == 1) region[axis] = {0, 1, 1};
        }
        use_inline(step, input, region, ways);
      }
    } else if (const auto* selection = node.as<View>()) {
      std::set<std::size_t> through;
      for (const std::size_t way : ways) through.insert(mix_hash(way, selection->map.hash()));
      use_inline(step, step.inputs.front(),
                 selection->map.then(IndexMap::of_region(*step.needed)).hull(), through);
    } else {
      step.narrowed = narrow(node, *step.needed);
      for (std::size_t i = 0; i < step.inputs.size(); ++i) {
        need(step.inputs[i], step.narrowed->inputs[i], {0});
      }
    }
  }

 private:
  void use_inline(const Step& user, std::size_t input, const Region& region,
                  const std::set<std::size_t>& ways) {
    need(input, region, ways);
    const std::int64_t size = product(region_shape(*user.needed));
    if (work_[input].is_costly && size >= kLargeResult &&
        product(region_shape(region)) <= size / kRepeats) {
      steps_[input].materialized = true;
    }
  }

  std::vector<Step>& steps_;
  std::vector<Work> work_;
};

}  // namespace

std::pair<std::vector<Step>, std::vector<std::size_t>> analyze(std::span<const NodePtr> roots) {
  std::vector<Step> steps;
  std::unordered_map<const Node*, std::size_t> places;
  for (NodePtr& node : Node::in_dependency_order(roots)) {
    places.emplace(node.get(), steps.size());
    Step& step = steps.emplace_back(Step{std::move(node)});
    for (const NodePtr& input : step.node->inputs()) step.inputs.push_back(places.at(input.get()));
  }
  Analysis analysis(steps);
  for (std::size_t place = 0; place < steps.size(); ++place) analysis.look_down(place);
  std::vector<std::size_t> root_places;
  for (const NodePtr& root : roots) {
    root_places.push_back(places.at(root.get()));
    analysis.need(root_places.back(), whole_region(root->shape()), {0});
  }
  for (std::size_t place = steps.size(); place-- > 0;) analysis.pass_needs_down(place);
  return {std::move(steps), std::move(root_places)};
}

}  // namespace chunkwise::internal
