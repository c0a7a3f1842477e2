#include "runtime/kernels/expression.hpp"

#include <algorithm>
#include <unordered_set>

#include "runtime/cells.hpp"

namespace chunkwise::internal {

namespace {

bool stores_one_value(const Program& program) {
  return program.instructions.size() == 1 && program.outputs.size() == 1 &&
         program.outputs.front().action == Output::Action::Store;
}

}  // namespace

Expression::Expression(const Formula& formula, std::int64_t cache_bytes)
    : shape_(formula.shape),
      accesses_(formula.accesses),
      dtypes_(formula.program.output_types()),
      stages_(std::make_shared<KernelStages>(split_into_stages(formula))),
      operations_(formula.program.instructions.size() - accesses_.size() - formula.scalars.size()),
      is_copy_(stores_one_value(formula.program) && formula.scalars.empty()),
      cache_bytes_(cache_bytes) {
  if (stores_one_value(formula.program) && !is_copy_) constant_ = formula.scalars.front();

  // Whole blocks of the usual size are never cut up, unless very many values wait between stages.
  constexpr std::int64_t kFewBuffers = 16;
  const auto buffers = static_cast<std::int64_t>(stages_->buffers);
  tile_elements_ = ceil_div(2 * cell_elements(formula), buffers / kFewBuffers + 1);
  const std::int64_t tile = std::min(tile_elements_, product(shape_));
  for (const Instruction& instruction : formula.program.instructions) {
    widest_item_ = std::max(widest_item_, static_cast<std::int64_t>(instruction.dtype.itemsize()));
  }
  for (const KernelStage& stage : stages_->list) {
    std::int64_t bytes = buffers * tile * widest_item_;
    std::int64_t most_to_fill = 0;
    for (const Read& read : stage.reads) {
      bytes += tile * widest_item_;
      if (!read.input() || read.input()->is_plain()) continue;
      bytes += read.input()->block_bytes();
      most_to_fill = std::max(most_to_fill, read.input()->fill_bytes());
    }
    worker_bytes_ = std::max(worker_bytes_, bytes + most_to_fill);
  }
}

void Expression::expect(Worker& worker, const Box& box) const {
  for_each_read([&](const Read& read) { read.expect(worker, box); });
}

void Expression::evaluate(Worker& worker, const Box& box, std::span<const Strided> outputs) const {
  if (constant_) {
    worker.poll();
    fill_strided(outputs.front(), box.shape, *constant_);
    return;
  }
  const bool copies_blocks = is_copy_ && accesses_.front().has_blocks();
  if (copies_blocks || product(box.shape) <= tile_elements_) {
    evaluate_tile(worker, box, outputs);
    return;
  }
  const Worker::Frame frame(worker);
  const std::span<Strided> parts = worker.take_views(outputs.size());
  const Coords tile = slab_of(box.shape, ceil_div(tile_elements_, 2));
  const Coords tiles = grid_shape(box.shape, tile);
  Coords position(tiles.size(), 0);
  do {
    Box part = cell_box(position, tile, box.shape);
    for (std::size_t i = 0; i < outputs.size(); ++i) parts[i] = outputs[i].at(part.start);
    for (int axis = 0; axis < tiles.size(); ++axis) part.start[axis] += box.start[axis];
    evaluate_tile(worker, part, parts);
  } while (advance(position, tiles));
}

Strided Expression::evaluate(Worker& worker, const Box& box) const {
  Strided values = worker.take(box.shape, dtype());
  evaluate(worker, box, values);
  return values;
}

void Expression::evaluate_tile(Worker& worker, const Box& box,
                               std::span<const Strided> outputs) const {
  if (is_copy_) {
    worker.poll();
    stages_->list.front().reads.front().copy_to(worker, box, outputs.front());
    return;
  }
  const Worker::Frame frame(worker);
  const auto buffers = worker.scratch().take_array<std::byte*>(stages_->buffers);
  const auto buffer_bytes = static_cast<std::size_t>(product(box.shape) * widest_item_);
  for (std::byte*& buffer : buffers) buffer = worker.scratch().take(buffer_bytes).data();
  for (const KernelStage& stage : stages_->list) {
    worker.poll();
    const Worker::Frame stage_frame(worker);
    const bool is_last = &stage == &stages_->list.back();
    const auto arrays = worker.take_views(stage.arrays + (is_last ? outputs.size() : 0));
    for (const Read& read : stage.reads) read.fetch(worker, box, arrays);
    for (const auto& [array, buffer, dtype] : stage.carried) {
      arrays[array] = {buffers[buffer], dense_strides(box.shape, dtype.itemsize())};
    }
    if (is_last) std::ranges::copy(outputs, arrays.subspan(stage.arrays).begin());
    stage.routine.run(box.shape, arrays, worker.scratch());
  }
}

std::vector<const Input*> inputs_under(std::span<const Expression* const> expressions) {
  std::vector<const Input*> inputs;
  std::unordered_set<const Input*> seen;
  const auto add_inputs_of = [&](const Expression& expression) {
    expression.for_each_read([&](const Read& read) {
      if (seen.insert(read.input().get()).second) inputs.push_back(read.input().get());
    });
  };
  for (const Expression* expression : expressions) add_inputs_of(*expression);
  for (std::size_t i = 0; i < inputs.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    for (const Expression& nested : inputs[i]->expressions()) add_inputs_of(nested);
  }
  return inputs;
}

}  // namespace chunkwise::internal
