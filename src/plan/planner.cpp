#include "plan/planner.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "plan/labels.hpp"
#include "plan/narrowing.hpp"
#include "plan/rewrites/rewriting.hpp"
#include "plan/shapes/halo.hpp"
#include "runtime/operands.hpp"

namespace chunkwise::internal {

namespace {

/// The part of a source that the results depend on, and the leaf that stands for it.
struct LoadedSource {
  Region needed;
  PlannedPtr leaf;
};

/// The kinds of nodes that a kernel computes are the same in both graphs.
Planned::Kind kind_in_kernel(const Node& node) {
  if (const auto* apply = node.as<Apply>()) return *apply;
  if (const auto* selection = node.as<View>()) return *selection;
  if (const auto* fixed = node.as<Constant>()) return *fixed;
  return std::get<Iota>(node.kind());
}

/// Those that read a step's values, directly or through element-wise work and views.
struct Readers {
  /// Counted up to 2.
  int count = 0;
  bool come_back = false;
};

std::vector<Readers> readers_of(const std::vector<Step>& steps,
                                std::span<const std::size_t> roots) {
  std::vector<Readers> all(steps.size());
  for (const std::size_t root : roots) ++all[root].count;
  for (std::size_t place = steps.size(); place-- > 0;) {
    const Node& node = *steps[place].node;
    const auto* algorithm = node.as<AlgorithmPtr>();
    const bool passes_on = node.as<Apply>() != nullptr || node.as<View>() != nullptr;
    const Readers own =
        passes_on ? all[place]
                  : Readers{1, algorithm != nullptr && (*algorithm)->reads_blocks_again()};
    for (const std::size_t input : steps[place].inputs) {
      all[input] = {std::min(all[input].count + own.count, 2),
                    all[input].come_back || own.come_back};
    }
  }
  return all;
}

/// Turns the user's graph into a planned one, from the sources up. What needs a pass of its own
/// becomes a leaf, so that only element-wise work and views remain.
class Planner {
 public:
  Planner(Plan& plan, const std::vector<Request>& requests) : plan_(plan), requests_(requests) {
    std::vector<NodePtr> roots;
    roots.reserve(requests.size());
    for (const Request& request : requests) roots.push_back(request.node);
    std::tie(steps_, roots_) = analyze(rewritten(roots, [](const NodePtr& node) {
      return fuse_groups(unroll_windows(Rewrite::apply_all(node)));
    }));
    readers_ = readers_of(steps_, roots_);
    planned_.resize(steps_.size());
    stored_.resize(requests.size());
    // Several nodes may load one source.
    for (const Step& step : steps_) {
      const auto* loaded = step.node->as<Load>();
      if (loaded != nullptr && step.needed)
        widen(sources_[loaded->source.get()].needed, *step.needed);
    }
  }

  std::vector<PlannedPtr> run() {
    // Reductions of one level go first and together, so that they can share passes.
    std::vector<std::size_t> order(steps_.size());
    std::iota(order.begin(), order.end(), 0);
    const auto rank = [&](std::size_t place) {
      return std::pair(steps_[place].level, steps_[place].node->as<Reduce>() == nullptr);
    };
    std::ranges::stable_sort(order, {}, rank);
    for (auto next = order.begin(); next != order.end();) {
      const auto current = rank(*next);
      const auto end = std::find_if(next, order.end(), [&](auto p) { return rank(p) != current; });
      if (current.second) {
        std::for_each(next, end, [&](std::size_t place) { rebuild(place); });
      } else {
        plan_reductions({next, end});
      }
      next = end;
    }
    plan_sweeps(plan_, take_stores([](std::size_t) { return true; }), {});

    std::vector<PlannedPtr> results;
    results.reserve(roots_.size());
    for (const std::size_t root : roots_) results.push_back(planned_[root]);
    return results;
  }

 private:
  /// A node of the step's own shape, for which `values` has the elements in `region`.
  static PlannedPtr standing_for(const Step& step, const Region& region, const PlannedPtr& values) {
    if (values->shape() == step.node->shape()) return values;
    return make_planned(step.node->shape(), values->dtype(), Part{region}, {values});
  }

  /// The step's node as it is narrowed, on planned inputs.
  PlannedCall narrowed_call(const Step& step) const {
    PlannedCall call{region_shape(step.narrowed->produced), step.node->dtype(), {}};
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      call.inputs.push_back(
          view(planned_[step.inputs[i]], IndexMap::of_region(step.narrowed->inputs[i])));
    }
    return call;
  }

  PlannedReduction narrowed_reduction(const Step& step) const {
    PlannedReduction reduction{narrowed_call(step), *step.node->as<Reduce>()};
    if (!reduction.reduce.labels) return reduction;
    const int axis = reduction.reduce.labels->axis;
    reduction.shape[axis] = step.node->shape()[axis];
    return select_labels(std::move(reduction), step.narrowed->produced[axis]);
  }

  /// For any step but a reduction, once its inputs are planned.
  PlannedPtr planned_values(const Step& step) {
    const Node& node = *step.node;
    if (!step.needed) return placeholder(node.shape(), node.dtype());
    if (const auto* loaded = node.as<Load>()) {
      auto& [needed, known] = sources_[loaded->source.get()];
      if (!known) known = leaf(make_input(plan_.operands().add(loaded->source, needed)));
      return known;
    }
    if (step.narrowed) {
      PlannedPtr values = step.narrowed->algorithm->plan(narrowed_call(step), plan_);
      // One reader would store the values for itself, and the others compute them again.
      const Readers& readers = readers_[&step - steps_.data()];
      if (readers.count > 1 && readers.come_back) values = computed_once(plan_, values);
      return standing_for(step, step.narrowed->produced, values);
    }
    std::vector<PlannedPtr> inputs;
    inputs.reserve(step.inputs.size());
    for (const std::size_t input : step.inputs) inputs.push_back(planned_[input]);
    return make_planned(node.shape(), node.dtype(), kind_in_kernel(node), std::move(inputs));
  }

  void rebuild(std::size_t place) {
    const Step& step = steps_[place];
    planned_[place] = planned_values(step);
    if (step.needed && step.materialized) {
      const PlannedPtr part = view(planned_[place], IndexMap::of_region(*step.needed));
      planned_[place] = standing_for(step, *step.needed, materialize(plan_, part));
    }
  }

  void plan_reductions(std::span<const std::size_t> places) {
    std::vector<std::size_t> needed;
    std::vector<PlannedReduction> reductions;
    std::vector<std::size_t> first_parts{0};
    for (const std::size_t place : places) {
      const Step& step = steps_[place];
      planned_[place] = placeholder(step.node->shape(), step.node->dtype());
      if (!step.needed) continue;
      needed.push_back(place);
      const std::vector<PlannedReduction> parts = split_labels(plan_, narrowed_reduction(step));
      reductions.insert(reductions.end(), parts.begin(), parts.end());
      first_parts.push_back(reductions.size());
    }
    // A result that is ready goes along, unless it can share a pass with a later result instead.
    const auto goes_along = [&](std::size_t root) {
      const Coords& shape = steps_[root].node->shape();
      const auto is_later = [&](std::size_t other) {
        return !planned_[other] && steps_[other].node->shape() == shape;
      };
      const auto has_shape = [&](const PlannedReduction& reduction) {
        return reduction.inputs[0]->shape() == shape;
      };
      return planned_[root] && std::ranges::find(places, root) == places.end() &&
             std::ranges::any_of(reductions, has_shape) && std::ranges::none_of(roots_, is_later);
    };
    const std::vector<InputPtr> results = plan_sweeps(plan_, take_stores(goes_along), reductions);
    for (std::size_t i = 0; i < needed.size(); ++i) {
      const Step& step = steps_[needed[i]];
      const std::span parts(&results[first_parts[i]], first_parts[i + 1] - first_parts[i]);
      planned_[needed[i]] = standing_for(step, step.narrowed->produced,
                                         join_labels(plan_, *step.node->as<Reduce>(), parts));
    }
  }

  template <class Wanted>
  std::vector<PlannedStore> take_stores(Wanted wanted) {
    std::vector<PlannedStore> stores;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      if (stored_[i] || !requests_[i].target || !wanted(roots_[i])) continue;
      stores.push_back({planned_[roots_[i]], requests_[i].target});
      stored_[i] = true;
    }
    return stores;
  }

  Plan& plan_;
  const std::vector<Request>& requests_;
  std::vector<Step> steps_;
  std::vector<std::size_t> roots_;
  std::vector<Readers> readers_;
  std::vector<PlannedPtr> planned_;
  std::vector<bool> stored_;
  std::unordered_map<const Source*, LoadedSource> sources_;
};

}  // namespace

std::vector<PlannedPtr> plan_requests(Plan& plan, const std::vector<Request>& requests) {
  return Planner(plan, requests).run();
}

}  // namespace chunkwise::internal
