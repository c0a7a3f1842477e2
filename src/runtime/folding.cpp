#include "runtime/folding.hpp"

#include <algorithm>
#include <atomic>
#include <ranges>
#include <utility>

#include "base/packing.hpp"
#include "runtime/cells.hpp"
#include "runtime/peers.hpp"

namespace chunkwise::internal {

namespace {

/// Adds the fields of a state to `program` as its next inputs.
std::vector<int> read_state(Program& program, const FoldSpec::Result& result) {
  std::vector<int> values;
  for (const Scalar& field : initial_state(result.fold, result.folded)) {
    values.push_back(program.add({Instruction::Kind::Input, field.dtype()}));
  }
  return values;
}

Routine merge_routine(const FoldSpec& spec) {
  Program program;
  for (const FoldSpec::Result& result : spec.results) {
    program.outputs.push_back(
        {Output::Action::Merge, read_state(program, result), result.fold, result.folded});
  }
  return {std::move(program), {}};
}

Routine finish_routine(const FoldSpec::Result& result) {
  Program program;
  std::vector<int> values = read_state(program, result);
  values.push_back(program.add({Instruction::Kind::Scalar, float64}));
  program.outputs.push_back(
      {Output::Action::Finish, std::move(values), result.fold, result.folded, result.dtype});
  return {std::move(program), {result.parameter}};
}

}  // namespace

Box FoldSpec::result_box(const Box& box) const {
  Box result = box;
  for (int axis = 0; axis < result_shape.size(); ++axis) {
    if (!axes[axis]) continue;
    result.start[axis] = 0;
    result.shape[axis] = result_shape[axis];
    if (!stretches) continue;
    const std::int64_t label = labels.value().numbers.run_from(box.start[axis]).start;
    result.start[axis] = label - label % stretches->width();
    result.shape[axis] = std::min(stretches->width(), result_shape[axis] - result.start[axis]);
  }
  return result;
}

std::int64_t FoldSpec::state_bytes(const Coords& box_shape) const {
  const Coords shape = result_box({Coords(box_shape.size(), 0), box_shape}).shape;
  std::int64_t bytes = 0;
  for (const DType dtype : formula.program.output_types()) bytes += byte_size(shape, dtype);
  return bytes;
}

bool FoldSpec::completes_in(const Coords& box_shape) const {
  if (stretches) return stretches->has_whole_labels();
  for (int axis = 0; axis < box_shape.size(); ++axis) {
    if (axes[axis] && box_shape[axis] < formula.shape[axis]) return false;
  }
  return true;
}

Folding::Folding(FoldSpec spec, const Coords& group_shape, std::int64_t cache_bytes)
    : spec_(std::move(spec)),
      expression_(spec_.formula, cache_bytes),
      merges_(!spec_.completes_in(group_shape)),
      merge_(merge_routine(spec_)) {
  for (const FoldSpec::Result& result : spec_.results) {
    for (const Scalar& field : initial_state(result.fold, result.folded)) {
      initial_fields_.push_back(field);
    }
    finishes_.push_back(finish_routine(result));
  }
}

Box Folding::box_of_states(const Box& group) const {
  Box box = spec_.result_box(group);
  if (!spec_.labels || spec_.stretches || box.start == group.start) return box;
  const int axis = spec_.labels->axis;
  const Run own = spec_.labels->numbers.select(Run{group.start[axis], 1, group.shape[axis]}).hull();
  box.start[axis] = own.start;
  box.shape[axis] = own.last() - own.start + 1;
  return box;
}

Folding::States Folding::begin_group(Worker& worker, const Box& group) const {
  States states{group, box_of_states(group), {}};
  const Coords& shape = states.box.shape;
  const auto room = [&](const Scalar& field) {
    const std::int64_t lines = ceil_div(byte_size(shape, field.dtype()), kCacheLine) + 1;
    return static_cast<std::size_t>(lines) * kCacheLine;
  };
  std::size_t size = 0;
  for (const Scalar& field : initial_fields_) size += room(field);
  if (merges_) states.memory = AlignedBuffer(size);
  std::byte* next = merges_ ? states.memory.data() : worker.scratch().take(size).data();
  for (const Scalar& field : initial_fields_) {
    states.fields.push_back({next, dense_strides(shape, field.dtype().itemsize())});
    fill_strided(states.fields.back(), shape, field);
    next += room(field);
  }
  return states;
}

void Folding::add_cell(Worker& worker, const Box& cell, const States& states) const {
  const Worker::Frame frame(worker);
  const std::span<Strided> outputs = worker.take_views(states.fields.size());
  Coords position = cell.start;
  const auto fold = [&](const Box& box) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = states.fields[i].at(position);
      for (int axis = 0; axis < position.size(); ++axis) {
        if (spec_.axes[axis]) outputs[i].strides[axis] = 0;
      }
    }
    expression_.evaluate(worker, box, outputs);
  };
  for (int axis = 0; axis < position.size(); ++axis) {
    position[axis] = spec_.axes[axis] ? 0 : position[axis] - states.group.start[axis];
  }
  if (!spec_.labels) {
    fold(cell);
    return;
  }
  const int axis = spec_.labels->axis;
  Box part = cell;
  spec_.labels->numbers.for_each_run(cell.start[axis], cell.shape[axis], [&](const Run& run) {
    part.shape[axis] = run.step == 0 ? run.count : 1;
    for (std::int64_t i = 0; i < run.count; i += part.shape[axis]) {
      position[axis] = run.at(i) - states.box.start[axis];
      fold(part);
      part.start[axis] += part.shape[axis];
    }
  });
}

void Folding::end_group(Worker& worker, States states) {
  if (!merges_) {
    finish(worker, states);
    return;
  }
  const Shape result_start = spec_.result_box(states.group).start.to_shape();
  const Shape group_start = states.group.start.to_shape();
  const std::scoped_lock lock(mutex_);
  partial_[result_start].emplace(group_start, std::move(states));
}

void Folding::bring_to_leader(const Evaluation& evaluation) {
  const auto bytes_of = [&](const States& states, std::size_t field) {
    const BlockLayout layout{states.box.shape, initial_fields_[field].dtype()};
    return MutableBytes(states.fields[field].data, layout.bytes());
  };
  Packer own;
  if (!evaluation.peers->leads()) {
    for (const auto& [result, groups] : std::exchange(partial_, {})) {
      for (const auto& [start, states] : groups) {
        own.put(states.group);
        for (std::size_t i = 0; i < states.fields.size(); ++i)
          own.put(ByteView(bytes_of(states, i)));
      }
    }
  }
  const Bytes others = evaluation.peers->gather(own.release());
  run_on_leader(evaluation, 0, [&](Worker& worker) {
    for (Unpacker in(others); !in.at_end();) {
      States states = begin_group(worker, in.take<Box>());
      for (std::size_t i = 0; i < states.fields.size(); ++i) {
        std::ranges::copy(in.take<ByteView>(), bytes_of(states, i).begin());
      }
      end_group(worker, std::move(states));
    }
  });
}

void Folding::merge_groups(const Evaluation& evaluation) {
  if (merges_ && evaluation.peers != nullptr) bring_to_leader(evaluation);
  std::vector<const std::map<Shape, States>*> results;
  results.reserve(partial_.size());
  for (const auto& entry : partial_) results.push_back(&entry.second);
  if (results.empty()) return;
  const auto shape_of = [&](const auto& groups) { return groups.begin()->second.box.shape; };
  const auto merge = [&](Worker& worker, const std::map<Shape, States>& groups, const Box& part) {
    const States& first = groups.begin()->second;
    const std::span<Strided> arrays = worker.take_views(2 * first.fields.size());
    for (const auto& [start, states] : groups | std::views::drop(1)) {
      Box shared = part;
      Coords in_own = part.start;
      if (spec_.labels) {
        const int axis = spec_.labels->axis;
        const std::int64_t begin = states.box.start[axis] - first.box.start[axis];
        shared.start[axis] = std::max(part.start[axis], begin);
        shared.shape[axis] =
            std::min(part.start[axis] + part.shape[axis], begin + states.box.shape[axis]) -
            shared.start[axis];
        in_own[axis] = shared.start[axis] - begin;
        if (shared.shape[axis] <= 0) continue;
      }
      for (std::size_t i = 0; i < first.fields.size(); ++i) {
        arrays[i] = states.fields[i].at(in_own);
        arrays[first.fields.size() + i] = first.fields[i].at(shared.start);
      }
      merge_.run(shared.shape, arrays, worker.scratch());
    }
  };
  // Large states merge in slabs, on all workers. The first result is the largest.
  constexpr std::int64_t kSlabElements = 8192;
  const Coords slab = slab_of(shape_of(*results.front()), kSlabElements);
  const Coords slabs = grid_shape(shape_of(*results.front()), slab);
  const std::int64_t count = product(slabs);
  std::vector<std::atomic<std::int64_t>> merged(results.size());
  const Workload workload{.tasks = std::ssize(results) * count};
  run_tasks(evaluation, workload, [&](Worker& worker, std::int64_t task) {
    const auto& groups = *results[task / count];
    const Box part = cell_box(unravel(task % count, slabs), slab, shape_of(groups));
    if (product(part.shape) != 0) merge(worker, groups, part);
    if (++merged[task / count] == count) finish(worker, groups.begin()->second);
  });
  partial_.clear();
}

void Folding::finish(Worker& worker, const States& states) const {
  const Box& box = states.box;
  auto field = states.fields.begin();
  for (std::size_t i = 0; i < spec_.results.size(); ++i) {
    const FoldSpec::Result& result = spec_.results[i];
    const Worker::Frame frame(worker);
    const std::size_t count = initial_state(result.fold, result.folded).size();
    const std::span<Strided> arrays = worker.take_views(count + 1);
    for (Strided& array : arrays.first(count)) array = *field++;
    const Strided values = result.target->begin(worker, box);
    arrays.back() = values;
    finishes_[i].run(box.shape, arrays, worker.scratch());
    result.target->end(worker, box, values);
  }
}

}  // namespace chunkwise::internal
