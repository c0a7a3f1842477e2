#include "plan/sweep_planning.hpp"

#include <algorithm>
#include <array>
#include <list>
#include <unordered_set>

#include "plan/labels.hpp"
#include "plan/restaging.hpp"
#include "runtime/sweep.hpp"

namespace chunkwise::internal {

namespace {

/// Stores or reductions that one kernel computes.
struct Job {
  explicit Job(const Coords& domain) : shape(domain), builder(domain) {}

  Coords shape;
  FormulaBuilder builder;
  std::unordered_set<const Planned*> leaves;

  std::optional<Target::Blocks> blocks;
  StoreSpec store;

  std::optional<FoldSpec> fold;
  /// Where it has only some labels, the positions that those have. Jobs with others read other
  /// blocks, and would only crowd each other out of the cache.
  std::optional<IndexList> positions;
  std::vector<std::vector<int>> folded_values;
  /// The number of each reduction that was asked for, and of its result in `fold`.
  std::vector<std::pair<std::size_t, std::size_t>> answers;

  [[nodiscard]] bool reads_apart_from(const std::optional<IndexList>& others) const {
    return positions && others && *positions != *others;
  }

  /// Set if it goes label by label.
  [[nodiscard]] std::optional<std::int64_t> labels_per_task() const {
    return fold && fold->stretches ? std::optional(fold->stretches->width()) : std::nullopt;
  }

  /// The tasks of a pass that goes label by label suit no other job.
  [[nodiscard]] bool has_tasks_like(const Job& other) const {
    return labels_per_task() == other.labels_per_task() &&
           (!labels_per_task() || fold.value().labels == other.fold.value().labels);
  }

  Formula& formula() { return fold ? fold->formula : store.formula; }
};

using Jobs = std::list<Job>;

std::unordered_set<const Planned*> leaves_of(const PlannedPtr& node) {
  std::unordered_set<const Planned*> leaves;
  for (const PlannedPtr& part : Planned::in_dependency_order({&node, 1})) {
    if (part->as<InputPtr>() != nullptr || part->as<Iota>() != nullptr) leaves.insert(part.get());
  }
  return leaves;
}

bool overlap(const std::unordered_set<const Planned*>& a,
             const std::unordered_set<const Planned*>& b) {
  return std::ranges::any_of(a, [&](const Planned* node) { return b.contains(node); });
}

/// A job that reads something that `node` reads and that `suits`, or else a new one.
template <class Suits>
Job& job_for(Jobs& jobs, const PlannedPtr& node, bool alone, Suits suits) {
  std::unordered_set<const Planned*> leaves;
  if (!alone) leaves = leaves_of(node);
  const auto found = std::ranges::find_if(jobs, [&](const Job& job) {
    return job.shape == node->shape() && job.builder.output_count() < kMaxOutputs && suits(job) &&
           overlap(leaves, job.leaves);
  });
  Job& job = found != jobs.end() ? *found : jobs.emplace_back(node->shape());
  job.leaves.merge(leaves);
  return job;
}

std::optional<Coords> grain_of_inputs(const PlannedPtr& node) {
  if (node->size() == 0) return {};
  const Formula formula = formula_of(node);
  const auto has_grain = [](const Access& access) { return product(grain_of(access)) != 0; };
  if (std::ranges::none_of(formula.accesses, has_grain)) return {};
  // A large block that is computed on demand, such as one of whole lanes, is best used up at once.
  for (const Access& access : formula.accesses) {
    const Coords grain = grain_of(access);
    const bool is_computed = dynamic_cast<const ComputedInput*>(access.input.get()) != nullptr;
    if (is_computed && byte_size(grain, node->dtype()) > 4 * default_block_bytes()) return grain;
  }
  return follow_inputs(std::array{&formula}).cell;
}

void add_store(Jobs& jobs, const PlannedStore& request, bool alone) {
  const std::optional<Target::Blocks> blocks =
      request.target->settle(grain_of_inputs(request.node));
  // Strings are stored by a copy or a native loop, which have one output.
  Job& job = job_for(jobs, request.node, alone || request.node->dtype().is_text(),
                     [&](const Job& other) { return !other.fold && other.blocks == blocks; });
  job.blocks = blocks;
  job.builder.add_output({.values = {job.builder.value_of(request.node)}});
  job.store.targets.push_back(request.target);
}

void add_reduction(const Plan& plan, Jobs& jobs, const PlannedReduction& node, std::size_t number,
                   bool alone) {
  const Reduce& reduce = node.reduce;
  const PlannedPtr& input = node.inputs.front();
  const auto* selection = reduce.labels ? input->as<View>() : nullptr;
  std::optional<IndexList> positions;
  if (selection != nullptr && !selection->map.is_slice()) {
    const auto along =
        std::ranges::find(selection->map.axes, reduce.labels->axis, &AxisMap::follows);
    if (along != selection->map.axes.end()) positions = along->indices;
  }
  const std::optional<std::int64_t> width = labels_per_task(plan, node);
  Job& job = job_for(jobs, input, alone, [&](const Job& other) {
    return other.fold && other.fold->axes == reduce.axes && other.fold->labels == reduce.labels &&
           other.labels_per_task() == width && !other.reads_apart_from(positions);
  });
  if (positions) job.positions = positions;
  if (!job.fold) job.fold = FoldSpec{{}, reduce.axes, reduce.labels, node.shape};
  if (width) job.fold->stretches.emplace(reduce.labels.value(), *width);
  std::vector<int> values;
  for (const PlannedPtr& part : node.inputs) values.push_back(job.builder.value_of(part));

  std::vector<FoldSpec::Result>& results = job.fold->results;
  const auto is_same = [&](std::size_t i) {
    return results[i].fold == reduce.fold && results[i].dtype == node.dtype &&
           results[i].parameter == reduce.parameter && job.folded_values[i] == values;
  };
  std::size_t place = 0;
  while (place < results.size() && !is_same(place)) ++place;
  job.answers.emplace_back(number, place);
  if (place < results.size()) return;
  results.push_back({reduce.fold, input->dtype(), node.dtype, reduce.parameter});
  job.builder.add_output({Output::Action::Update, values, reduce.fold, input->dtype()});
  job.folded_values.push_back(std::move(values));
}

/// Adds a pass that has nothing but this store.
void add_store_pass(Plan& plan, const StoreSpec& store, const Tiling& tiling) {
  auto sweep = std::make_unique<Sweep>(store.formula.shape, tiling);
  sweep->add(store, cache_bytes(std::array{&store.formula}, tiling));
  plan.add(std::move(sweep));
}

/// Plans one pass: the tiling that suits its first job, and all other jobs that can go along.
class PassPlanner {
 public:
  PassPlanner(Plan& plan, Jobs& waiting) : plan_(plan), waiting_(waiting) {
    jobs_.splice(jobs_.end(), waiting_, waiting_.begin());
    choose_tiling();
  }

  void add_to_plan(std::vector<InputPtr>& results) {
    take_companions();
    if (product(lead().shape) != 0) fit_budget();
    if (lead().labels_per_task() == 1) cut_labels();
    if (lead().fold) tiling_.group = group_for_folding();

    const std::vector<Formula*> all = formulas();
    const std::int64_t cached = cache_bytes(all, {reuse_group_, tiling_.chunk, tiling_.cell});
    auto sweep =
        std::make_unique<Sweep>(lead().shape, tiling_, order_for_reuse(all, plan_.budget() / 8),
                                lead().fold ? lead().fold->stretches : std::nullopt);
    for (Job& job : jobs_) {
      if (plan_.is_shared() && job.blocks && !keeps_chunks_whole(*job.blocks)) {
        // The job has still had its say in the tiling, so reductions keep the bits of one process.
        add_store_pass(
            plan_, job.store,
            follow_output(std::array{&job.store.formula}, job.blocks->chunk, job.blocks->block));
        continue;
      }
      if (!job.fold) {
        sweep->add(job.store, cached);
        continue;
      }
      const Coords block =
          job.fold->result_box({Coords(lead().shape.size(), 0), group_in_shape()}).shape;
      for (FoldSpec::Result& result : job.fold->results) {
        result.target = plan_.temporary(job.fold->result_shape, result.dtype, block, "reduction");
      }
      for (const auto& [number, place] : job.answers) {
        results[number] = job.fold->results[place].target;
      }
      sweep->add(std::move(*job.fold), cached);
    }
    plan_.add(std::move(sweep));
  }

 private:
  Job& lead() { return jobs_.front(); }

  std::vector<Formula*> formulas() {
    std::vector<Formula*> all;
    for (Job& job : jobs_) all.push_back(&job.formula());
    return all;
  }

  Coords group_in_shape() {
    return cell_box(Coords(lead().shape.size(), 0), tiling_.group, lead().shape).shape;
  }

  /// Ranks take whole chunks of the tiling, and no two may write to one chunk of a target.
  bool keeps_chunks_whole(const Target::Blocks& blocks) {
    for (int axis = 0; axis < blocks.chunk.size(); ++axis) {
      const std::int64_t extent = tiling_.chunk[axis];
      if (extent < lead().shape[axis] && extent % blocks.chunk[axis] != 0) return false;
    }
    return true;
  }

  void choose_tiling() {
    const Job& job = lead();
    if (job.blocks) {
      const auto& [usual, block, takes_any_order] = *job.blocks;
      const bool is_free = takes_any_order && jobs_.size() == 1 && !plan_.is_shared();
      tiling_ = follow_output(
          formulas(), is_free ? chunk_for_reuse(job.store.formula, usual, block) : usual, block);
    } else {
      tiling_ = follow_inputs(formulas(), job.fold ? job.fold->axes : std::vector<bool>());
    }
    reuse_group_ = tiling_.group;
  }

  void fit_budget() {
    const auto states_are_large = [&](const Job& job) {
      return job.fold && job.fold->state_bytes(group_in_shape()) > plan_.budget() / 4;
    };
    if (std::ranges::any_of(jobs_, states_are_large) &&
        restage_large_blocks(plan_, formulas(), 0)) {
      choose_tiling();
    }
    if (restage_to_fit(plan_, formulas(), tiling_)) choose_tiling();
  }

  /// Few labels take several tasks each, whose states wait to be merged.
  void cut_labels() {
    constexpr std::int64_t kManyTasks = 64;
    constexpr std::int64_t kSlicesPerTask = 64;
    const Reduce::Labels labels = lead().fold.value().labels.value();
    const Coords& shape = lead().shape;
    const std::int64_t count = lead().fold.value().result_shape[labels.axis];
    std::int64_t states = 0;
    for (const Job& job : jobs_) states += count * job.fold.value().state_bytes(shape);
    Coords grid = grid_shape(shape, tiling_.chunk);
    grid[labels.axis] = count;
    const std::int64_t parts =
        std::min({ceil_div(kManyTasks, product(grid)), plan_.budget() / 4 / states,
                  shape[labels.axis] / count / kSlicesPerTask});
    for (Job& job : jobs_) {
      job.fold.value().stretches.emplace(labels, 1, std::max<std::int64_t>(parts, 1));
    }
  }

  /// Whole along the reduced axes, unless that leaves too few groups to keep many workers busy.
  /// The thread count has no say, since these groups fix the order of additions.
  Coords group_for_folding() {
    constexpr std::int64_t kManyGroups = 256;
    constexpr std::int64_t kFewGroups = 8;
    constexpr std::int64_t kCellsPerGroup = 4;
    const FoldSpec& fold = *lead().fold;
    const Coords& shape = lead().shape;
    Coords group = tiling_.chunk;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (fold.axes[axis]) group[axis] = fold.stretches ? fold.stretches->longest() : shape[axis];
    }
    if (fold.stretches) return group;
    // Each split has states of its own for the whole result, which cost time to fill and merge.
    // That matters less beside blocks too large for the CPU's cache, which are slow to decode.
    const bool is_slow = product(tiling_.chunk) > 4 * product(tiling_.cell);
    const std::int64_t groups = product(grid_shape(shape, group));
    const std::int64_t states = fold.state_bytes(shape);
    const std::int64_t cheap =
        std::max(product(shape) / (is_slow ? 8 : 64) / states, ceil_div(kFewGroups, groups));
    std::int64_t splits =
        std::min({ceil_div(kManyGroups, groups), cheap, plan_.budget() / (is_slow ? 4 : 8) / states,
                  product(grid_shape(group, tiling_.cell)) / kCellsPerGroup});
    for (int axis = 0; axis < shape.size() && splits > 1; ++axis) {
      if (!fold.axes[axis]) continue;
      const std::int64_t chunks = ceil_div(shape[axis], tiling_.chunk[axis]);
      const std::int64_t parts = std::min(chunks, splits);
      group[axis] = ceil_div(chunks, parts) * tiling_.chunk[axis];
      splits /= parts;
    }
    return group;
  }

  void take_companions() {
    if (product(lead().shape) == 0) return;
    if (lead().fold) tiling_.group = group_for_folding();
    const Coords group = group_in_shape();
    const std::int64_t groups = product(grid_shape(lead().shape, group));
    std::int64_t room = plan_.budget() / 8;
    const auto fits = [&](const Job& job) {
      if (!job.fold) {
        return !job.blocks || (lead().blocks && job.blocks->block == lead().blocks->block);
      }
      const std::int64_t bytes =
          job.fold->state_bytes(group) * (job.fold->completes_in(group) ? 1 : groups);
      if (bytes > room) return false;
      room -= bytes;
      return true;
    };
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      const auto job = next++;
      if (job->shape == lead().shape && !job->reads_apart_from(lead().positions) &&
          job->has_tasks_like(lead()) && overlap(job->leaves, lead().leaves) && fits(*job)) {
        jobs_.splice(jobs_.end(), waiting_, job);
      }
    }
    choose_tiling();
  }

  Plan& plan_;
  Jobs& waiting_;
  Jobs jobs_;
  Tiling tiling_;
  /// The box within which blocks of the inputs are used again.
  Coords reuse_group_;
};

}  // namespace

std::vector<InputPtr> plan_sweeps(Plan& plan, const std::vector<PlannedStore>& stores,
                                  const std::vector<PlannedReduction>& reductions) {
  Jobs jobs;
  const bool alone = stores.size() + reductions.size() == 1;
  for (const PlannedStore& request : stores) add_store(jobs, request, alone);
  for (std::size_t i = 0; i < reductions.size(); ++i)
    add_reduction(plan, jobs, reductions[i], i, alone);
  for (Job& job : jobs) job.formula() = job.builder.finish();

  // The job with the least freedom leads: one with blocks of its own, else the largest result.
  const auto demands = [](const Job& job) {
    return std::pair(job.blocks ? product(job.blocks->chunk) : 0,
                     job.fold ? product(job.fold->result_shape) : 0);
  };
  jobs.sort([&](const Job& a, const Job& b) { return demands(a) > demands(b); });

  std::vector<InputPtr> results(reductions.size());
  while (!jobs.empty()) PassPlanner(plan, jobs).add_to_plan(results);
  return results;
}

void plan_in_order(Plan& plan, const PlannedStore& store) {
  if (store.node->size() == 0) return;
  const Target::Blocks blocks = store.target->settle({}).value();
  StoreSpec spec{formula_of(store.node), {store.target}};
  const Tiling tiling{store.node->shape(), blocks.chunk, blocks.block};
  restage_to_fit(plan, std::array{&spec.formula}, tiling);
  add_store_pass(plan, spec, tiling);
}

PlannedPtr materialize(Plan& plan, const PlannedPtr& node,
                       const std::optional<Coords>& block_shape) {
  const Formula formula = formula_of(node);
  const TemporaryPtr result = plan.temporary(
      node->shape(), node->dtype(),
      block_shape ? *block_shape : follow_inputs(std::array{&formula}).cell, "values");
  plan_sweeps(plan, {{node, result}}, {});
  return leaf(result);
}

}  // namespace chunkwise::internal
