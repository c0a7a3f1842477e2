#include "runtime/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/operands.hpp"
#include "runtime/reading/read_ahead.hpp"

namespace chunkwise::internal {

Sweep::Sweep(const Coords& shape, const Tiling& tiling, std::vector<int> group_order,
             std::optional<LabelStretches> stretches)
    : shape_(shape),
      tiling_(tiling),
      stretches_(std::move(stretches)),
      traversal_(stretches_ ? stretches_->padded(shape) : shape, tiling, std::move(group_order)) {}

std::optional<Box> Sweep::unpadded(const std::optional<Box>& box) const {
  return box && stretches_ ? stretches_->unpadded(*box) : box;
}

void Sweep::add(const StoreSpec& spec, std::int64_t cache_bytes) {
  stores_.push_back({Expression(spec.formula, cache_bytes), spec.targets});
}

void Sweep::add(FoldSpec spec, std::int64_t cache_bytes) {
  foldings_.emplace_back(std::move(spec), tiling_.group, cache_bytes);
}

std::vector<Target*> Sweep::targets() const {
  std::vector<Target*> all;
  for (const Store& store : stores_) {
    for (const TargetPtr& target : store.targets) all.push_back(target.get());
  }
  for (const Folding& folding : foldings_) {
    for (const auto& result : folding.spec().results) all.push_back(result.target.get());
  }
  return all;
}

std::string Sweep::title() const {
  std::vector<std::string> names;
  for (const Target* target : targets()) names.push_back(target->description());
  return fmt::format("sweep {} in cells of {} into {}", to_string(shape_), to_string(tiling_.cell),
                     fmt::join(names, ", "));
}

Workload Sweep::workload() const {
  constexpr std::int64_t kMaxBatch = 64;
  Workload workload{.tasks = traversal_.groups()};
  for (const Store& store : stores_) workload.expressions.push_back(&store.expression);
  for (const Target* target : targets()) workload.worker_bytes += target->worker_bytes();
  for (const Folding& folding : foldings_) {
    workload.expressions.push_back(&folding.expression());
    const std::int64_t bytes = folding.spec().state_bytes(traversal_.group(0).shape);
    workload.worker_bytes += folding.merges() ? 0 : bytes;
    workload.shared_bytes += folding.merges() ? bytes * traversal_.groups() : 0;
  }
  std::size_t itemsize = stores_.empty() ? 1 : stores_.front().expression.dtype().itemsize();
  bool cells_share_blocks = false;
  for (const Expression* expression : workload.expressions) {
    for (const Access& access : expression->accesses()) {
      itemsize = std::max(itemsize, access.dtype().itemsize());
      cells_share_blocks =
          cells_share_blocks || product(grain_of(access)) > 2 * product(tiling_.cell);
    }
  }
  workload.bytes = product(shape_) * static_cast<std::int64_t>(itemsize);
  if (foldings_.empty()) {
    workload.tasks *= traversal_.cells_per_group();
    workload.affinity = cells_share_blocks ? traversal_.cells_per_group() : 1;
    workload.max_batch = kMaxBatch;
  }
  workload.steps = foldings_.empty() ? 1 : traversal_.cells_per_group();
  workload.foresee = [this, padded = foresee_cells(workload, traversal_)](
                         std::int64_t task, std::int64_t step, const Foresight& tell) {
    padded(task, step, [&](const Expression& expression, const Box& cell) {
      if (const std::optional<Box> real = unpadded(cell)) tell(expression, *real);
    });
  };
  return workload;
}

Dealing Sweep::dealing(const Peers* peers) const {
  constexpr std::int64_t kChunksPerRank = 8;
  if (!foldings_.empty()) {
    return {1, [this](std::int64_t group) {
              return product(unpadded(traversal_.group(group)).value().shape);
            }};
  }
  if (peers != nullptr && !peers->needs_whole_chunks &&
      traversal_.cells() < kChunksPerRank * peers->size() * traversal_.cells_per_chunk()) {
    return {1, [this](std::int64_t number) {
              const std::optional<Box> cell = traversal_.cell(number);
              return cell ? product(cell->shape) : 0;
            }};
  }
  const auto elements = [this](std::int64_t chunk) {
    const std::optional<Box> first = traversal_.cell(chunk * traversal_.cells_per_chunk());
    std::int64_t count = first ? 1 : 0;
    for (int axis = 0; first && axis < shape_.size(); ++axis) {
      count *= std::min(tiling_.chunk[axis], shape_[axis] - first->start[axis]);
    }
    return count;
  };
  return {traversal_.cells_per_chunk(), elements};
}

void Sweep::run(const Evaluation& evaluation) {
  for (const Store& store : stores_) {
    for (std::size_t i = 0; i < store.targets.size(); ++i) {
      store.targets[i]->open(evaluation, [&](const Coords& block, MutableBytes out) {
        sample(evaluation, store, i, block, out);
      });
    }
  }
  for (const Folding& folding : foldings_) {
    for (const auto& result : folding.spec().results) result.target->open(evaluation, {});
  }
  const auto run_task = [&](Worker& worker, std::int64_t task) {
    if (!foldings_.empty()) {
      fold_group(worker, task);
    } else if (const std::optional<Box> cell = traversal_.cell(task)) {
      if (task % traversal_.cells_per_group() == 0) {
        const Box group = traversal_.group(task / traversal_.cells_per_group());
        for (const Store& store : stores_) store.expression.expect(worker, group);
      }
      store_cell(worker, *cell);
    }
  };
  run_own_share(evaluation, workload(), run_task, dealing(evaluation.peers));
  for (Folding& folding : foldings_) folding.merge_groups(evaluation);
  // Closing a target may put it in the place of an operand. Ranks commit only after the plan.
  if (evaluation.pass == evaluation.passes && evaluation.peers == nullptr) {
    evaluation.operands->confirm(nullptr);
  }
  for (Target* target : targets()) target->close();
}

void Sweep::sample(const Evaluation& evaluation, const Store& store, std::size_t output,
                   const Coords& block, MutableBytes out) const {
  const Workload one{.tasks = 1, .expressions = {&store.expression}};
  run_tasks(evaluation, one, [&](Worker& worker, std::int64_t /*task*/) {
    const std::span<Strided> outputs = worker.take_views(store.targets.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = worker.take(tiling_.cell, store.expression.dtype(i));
    }
    outputs[output].data = out.data();
    store.expression.evaluate(worker, cell_box(block, tiling_.cell, shape_), outputs);
  });
}

void Sweep::store_cell(Worker& worker, const Box& cell) const {
  for (const Store& store : stores_) {
    const Worker::Frame frame(worker);
    const std::span<Strided> outputs = worker.take_views(store.targets.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = store.targets[i]->begin(worker, cell);
    }
    store.expression.evaluate(worker, cell, outputs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      store.targets[i]->end(worker, cell, outputs[i]);
  }
}

void Sweep::fold_group(Worker& worker, std::int64_t number) {
  const Box group = unpadded(traversal_.group(number)).value();
  std::vector<Folding::States> states;
  for (const Folding& folding : foldings_) states.push_back(folding.begin_group(worker, group));
  foldings_.front().expression().expect(worker, group);
  for (std::int64_t i = 0; i < traversal_.cells_per_group(); ++i) {
    const std::optional<Box> cell =
        unpadded(traversal_.cell(number * traversal_.cells_per_group() + i));
    if (!cell) continue;
    store_cell(worker, *cell);
    for (std::size_t k = 0; k < states.size(); ++k) foldings_[k].add_cell(worker, *cell, states[k]);
  }
  for (std::size_t k = 0; k < states.size(); ++k) {
    foldings_[k].end_group(worker, std::move(states[k]));
  }
}

}  // namespace chunkwise::internal
