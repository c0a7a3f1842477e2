#include "plan/assignment.hpp"

#include <algorithm>
#include <array>

#include "array/patching.hpp"
#include "plan/planner.hpp"
#include "plan/restaging.hpp"
#include "runtime/operands.hpp"

namespace chunkwise::internal {

namespace {

/// Consecutive positions along one axis of the selection that lie in one block.
struct Segment {
  std::int64_t position;
  std::int64_t count;
};

/// For one axis of the selection: its segments, chunk by chunk.
using AxisSegments = std::vector<std::vector<Segment>>;

BlockGrid grid_of(const ArrayGeometry& geometry) {
  return {geometry.shape, geometry.block_shape,
          dense_strides(geometry.block_shape, geometry.dtype.itemsize())};
}

/// Reorders the positions along each axis so that those of one block, and the blocks of one chunk,
/// are neighbours. Then each block takes one box of the values.
std::vector<AxisSegments> sort_by_block(Assignment& assignment, const ArrayGeometry& geometry) {
  const BlockGrid grid = grid_of(geometry);
  const Coords per_chunk = grid_shape(geometry.chunk_shape, geometry.block_shape);
  const auto chunk_of = [&](const Piece& piece) {
    Coords position = unravel(piece.block, grid.blocks);
    for (int axis = 0; axis < position.size(); ++axis) position[axis] /= per_chunk[axis];
    return ravel(position, grid.blocks);
  };
  const IndexMap& selection = assignment.selection;
  IndexMap order = IndexMap::identity(selection.shape);
  std::vector<AxisSegments> segments(selection.shape.size());
  for (int axis = 0; axis < selection.shape.size(); ++axis) {
    std::vector<Piece> pieces;
    project_axis(selection, axis, 0, selection.shape[axis], grid, pieces);
    // The offset is of no use here, and keeps the chunk.
    for (Piece& piece : pieces) piece.offset = chunk_of(piece);
    if (!selection.is_slice()) {
      std::ranges::stable_sort(pieces, {},
                               [](const Piece& p) { return std::pair(p.offset, p.block); });
    }
    IndexList::Builder positions;
    std::int64_t next = 0;
    const Piece* previous = nullptr;
    for (const Piece& piece : pieces) {
      if (previous == nullptr || previous->offset != piece.offset) segments[axis].emplace_back();
      if (previous == nullptr || previous->block != piece.block) {
        segments[axis].back().push_back({next, 0});
      }
      segments[axis].back().back().count += piece.count;
      positions.add({piece.position, 1, piece.count});
      next += piece.count;
      previous = &piece;
    }
    order.axes[axis].indices = positions.build();
  }
  assignment.rearrange([&](const NodePtr& node) { return view(node, order); });
  assignment.selection = selection.then(order);
  return segments;
}

bool has_no_repeats(const IndexMap& selection) {
  // Along an axis that stands for none of the array's, each position is the same element.
  for (int axis = 0; axis < selection.shape.size(); ++axis) {
    if (selection.shape[axis] > 1 && selection.followers(axis) == 0) return false;
  }
  return selection.is_slice() && std::ranges::none_of(selection.axes, [](const AxisMap& axis) {
           return axis.indices.runs().front().step == 0;
         });
}

class AssignmentPass final : public Pass {
 public:
  AssignmentPass(const Assignment& sorted, std::vector<AxisSegments> segments, Expression values,
                 std::optional<Expression> mask, BlockArrayPtr old, BlockWriter& writer)
      : selection_(sorted.selection),
        is_direct_(has_no_repeats(selection_)),
        segments_(std::move(segments)),
        values_(std::move(values)),
        mask_(std::move(mask)),
        old_(std::move(old)),
        old_input_(make_input(old_)),
        writer_(writer),
        patches_(dynamic_cast<PatchingWriter*>(&writer)),
        grid_(grid_of(writer.geometry())),
        chunks_(writer) {
    for (const AxisSegments& axis : segments_) {
      chunk_counts_.push_back(std::ssize(axis));
      most_per_chunk_.push_back(
          std::ssize(*std::ranges::max_element(axis, {}, &std::vector<Segment>::size)));
    }
  }

  [[nodiscard]] std::string title() const override { return "assign to " + old_->description(); }

  [[nodiscard]] Workload workload() const override {
    Workload workload{.tasks = checked_multiply(product(chunk_counts_), product(most_per_chunk_)),
                      .expressions = {&values_},
                      .worker_bytes = 3 * byte_size(grid_.block_shape, old_->dtype()) +
                                      old_->reader_bytes() + writer_.open_chunk_bytes(),
                      .max_batch = 64,
                      .bytes = byte_size(selection_.shape, old_->dtype())};
    if (mask_) workload.expressions.push_back(&*mask_);
    if (patches_ != nullptr) {
      const std::int64_t flags = mask_ ? product(grid_.block_shape) : 0;
      workload.worker_bytes += product(most_per_chunk_) *
                               (kPatchBytes + flags + byte_size(grid_.block_shape, old_->dtype()));
    }
    workload.foresee = [this](std::int64_t task, std::int64_t /*step*/, const Foresight& tell) {
      if (const auto part = part_of(task)) tell(values_, box_of_values(part->box));
    };
    return workload;
  }

  void run(const Evaluation& evaluation) override {
    run_tasks(evaluation, workload(), [&](Worker& worker, std::int64_t task) {
      if (const auto part = part_of(task)) write_block(worker, part->box, part->blocks_in_chunk);
    });
  }

 private:
  /// What a patch takes besides its values.
  static constexpr std::int64_t kPatchBytes = sizeof(Patch) + sizeof(Projection) + sizeof(Strided);

  /// The part of the selection that lies in one block.
  struct Part {
    Box box{};
    std::int64_t blocks_in_chunk = 1;
  };

  [[nodiscard]] std::optional<Part> part_of(std::int64_t task) const {
    const std::int64_t per_chunk = product(most_per_chunk_);
    const Coords chunk = unravel(task / per_chunk, chunk_counts_);
    const Coords place = unravel(task % per_chunk, most_per_chunk_);
    Part part;
    for (int axis = 0; axis < chunk.size(); ++axis) {
      const std::vector<Segment>& segments = segments_[axis][chunk[axis]];
      if (place[axis] >= std::ssize(segments)) return std::nullopt;
      part.box.start.push_back(segments[place[axis]].position);
      part.box.shape.push_back(segments[place[axis]].count);
      part.blocks_in_chunk *= std::ssize(segments);
    }
    return part;
  }

  [[nodiscard]] Box box_of_values(const Box& box) const {
    return values_.shape().empty() ? Box{} : box;
  }

  /// Whether assigning to `box` of the selection leaves none of the block's values.
  [[nodiscard]] bool replaces(const Box& box, const Coords& block) const {
    const Box all = cell_box(block, grid_.block_shape, writer_.geometry().shape);
    return is_direct_ && !mask_ && product(box.shape) == product(all.shape);
  }

  [[nodiscard]] bool needs_patch(const Box& box, const Coords& block) const {
    if (patches_ == nullptr) return false;
    return !replaces(box, block) ||
           (patches_->keeps_padding() && product(box.shape) != product(grid_.block_shape));
  }

  void add_patch(Worker& worker, const Box& box, const Projection& projection) const {
    const auto kept = [&](const Expression& expression, const Box& part) {
      const auto bytes = std::make_shared<Bytes>(byte_size(part.shape, expression.dtype()));
      expression.evaluate(
          worker, part, {bytes->data(), dense_strides(part.shape, expression.dtype().itemsize())});
      return bytes;
    };
    const std::shared_ptr<Bytes> flags = mask_ ? kept(*mask_, box) : nullptr;
    if (flags && std::ranges::find(*flags, std::byte{1}) == flags->end()) return;
    const std::shared_ptr<Bytes> values = kept(values_, box_of_values(box));
    const auto apply = [projection, flags, values, shape = box.shape,
                        itemsize = old_->dtype().itemsize()](MutableBytes block) {
      if (flags) {
        projection.scatter_where(block.data(), flags->data(), shape, *values, itemsize);
      } else {
        projection.scatter(block.data(), {values->data(), dense_strides(shape, itemsize)},
                           itemsize);
      }
    };
    const std::int64_t size = std::ssize(*values) + (flags ? std::ssize(*flags) : 0);
    const Coords block = unravel(projection.block(), grid_.blocks);
    patches_->add_patch({block, apply, size + kPatchBytes, replaces(box, block)});
  }

  void write_block(Worker& worker, const Box& box, std::int64_t blocks_in_chunk) {
    const ArrayGeometry& geometry = writer_.geometry();
    Projection& projection = worker.take_projection();
    projection.project(selection_, box, grid_);
    const Coords block = unravel(projection.block(), grid_.blocks);
    if (needs_patch(box, block)) {
      add_patch(worker, box, projection);
      chunks_.put(block, {}, worker.scratch(), blocks_in_chunk);
      return;
    }
    const MutableBytes bytes = worker.scratch().take(
        static_cast<std::size_t>(byte_size(geometry.block_shape, geometry.dtype)));

    Coords valid = cell_box(block, geometry.block_shape, geometry.shape).shape;
    if (!replaces(box, block)) {
      valid = cell_box(block, geometry.block_shape, old_->shape()).shape;
      if (product(valid) != 0) old_input_->fill(worker, block, bytes);
    }
    fill_outside(bytes.data(), geometry.block_shape, valid, geometry.fill_value);
    if (is_direct_) {
      values_.evaluate(worker, box, projection.view(bytes.data()));
    } else {
      projection.scatter(bytes.data(), values_.evaluate(worker, box), geometry.dtype.itemsize());
    }
    chunks_.put(block, bytes, worker.scratch(), blocks_in_chunk);
  }

  IndexMap selection_;
  bool is_direct_;
  std::vector<AxisSegments> segments_;
  Expression values_;
  std::optional<Expression> mask_;
  BlockArrayPtr old_;
  InputPtr old_input_;

  BlockWriter& writer_;
  /// Null for an array in memory.
  PatchingWriter* patches_;
  BlockGrid grid_;
  OpenChunks chunks_;
  Coords chunk_counts_;
  Coords most_per_chunk_;
};

/// Whether the formula may read a changing source anywhere but at the element that is being
/// replaced.
bool reads_ahead(const Formula& formula, const IndexMap& selection,
                 const std::function<Alias(const Source&)>& alias_of) {
  const auto changes = [&](const Input* input) {
    return input->source() != nullptr && alias_of(*input->source()) != Alias::None;
  };
  return std::ranges::any_of(formula.accesses, [&](const Access& access) {
    if (!access.input) return false;
    if (changes(access.input.get())) {
      return alias_of(*access.input->source()) == Alias::Unknown || access.map != selection;
    }
    std::vector<const Expression*> nested;
    for (const Expression& expression : access.input->expressions()) nested.push_back(&expression);
    return std::ranges::any_of(inputs_under(nested), changes);
  });
}

/// The boxes of the selection that fall in one block and in one chunk, roughly.
Tiling tiling_of(const std::vector<AxisSegments>& segments) {
  Tiling tiling;
  for (const AxisSegments& axis : segments) {
    const std::vector<Segment>& middle = axis[axis.size() / 2];
    tiling.cell.push_back(middle[middle.size() / 2].count);
    tiling.chunk.push_back(middle.back().position + middle.back().count - middle.front().position);
    // Whatever spans chunks has to wait for all that lie between.
    tiling.group.push_back(axis.back().back().position + axis.back().back().count);
  }
  return tiling;
}

}  // namespace

void assign_blocks(const Config& config, const Assignment& assignment, const BlockArrayPtr& old,
                   BlockWriter& writer, const std::function<Alias(const Source&)>& alias_of) {
  Assignment sorted = assignment;
  std::vector<AxisSegments> segments = sort_by_block(sorted, writer.geometry());
  Plan plan(config);
  // A stored array changes chunk by chunk, and one in memory only at the end.
  if (dynamic_cast<PatchingWriter*>(&writer) != nullptr) {
    plan.operands().check_each_read(
        [&](const Source& source) { return alias_of(source) == Alias::Same; });
  }
  // A chunk changes only after all of its values are computed.
  const bool has_one_chunk =
      std::ranges::all_of(segments, [](const AxisSegments& axis) { return axis.size() == 1; });
  const Tiling tiling = tiling_of(segments);
  const auto compiled = [&](const NodePtr& node) {
    const PlannedPtr values = plan_requests(plan, {{node, nullptr}}).front();
    Formula formula = formula_of(values);
    if (!has_one_chunk && reads_ahead(formula, sorted.selection, alias_of)) {
      formula = formula_of(materialize(plan, values));
    }
    const std::array formulas{&formula};
    restage_to_fit(plan, formulas, tiling);
    return Expression(formula, std::min(cache_bytes(formulas, tiling), plan.budget() / 2));
  };
  std::optional<Expression> mask;
  if (sorted.mask) mask = compiled(sorted.mask);
  plan.add(std::make_unique<AssignmentPass>(sorted, std::move(segments), compiled(sorted.values),
                                            std::move(mask), old, writer));
  plan.run();
}

void assign_memory(Config config, const Assignment& assignment, const Source& memory) {
  const IndexMap& selection = assignment.selection;
  const BlockGrid grid(memory.shape(), memory.shape(), memory.memory()->strides);
  // Repeated elements must be written in order.
  if (!has_no_repeats(selection)) config.threads = 1;
  Plan plan(std::move(config));
  // Any wrapped memory or foreign array might be the same bytes, so all values are computed first.
  const NodePtr& visited = assignment.mask ? assignment.mask : assignment.values;
  PlannedPtr values = plan_requests(plan, {{visited, nullptr}}).front();
  const Formula formula = formula_of(values);
  if (!formula.accesses.empty()) values = materialize(plan, values);
  const Coords cell = follow_inputs(std::array{&formula}).cell;
  const DType dtype = values->dtype();
  const auto scatter = [&](const Box& box, std::byte* data) {
    Projection projection;
    projection.project(selection, box, grid);
    std::byte* all = memory.memory()->data;
    const std::size_t itemsize = memory.dtype().itemsize();
    if (assignment.mask) {
      const auto* element =
          static_cast<const std::byte*>(assignment.values->as<Constant>()->value.bytes());
      projection.scatter_where(all, data, box.shape, {element, itemsize}, itemsize);
    } else {
      projection.scatter(all, {data, dense_strides(box.shape, itemsize)}, itemsize);
    }
  };
  plan_sweeps(plan, {{values, visiting_target(dtype, {cell, cell}, scatter)}}, {});
  plan.run();
}

}  // namespace chunkwise::internal
