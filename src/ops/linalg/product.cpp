#include "ops/linalg/product.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "ops/linalg/gemm.hpp"
#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/sweep_planning.hpp"
#include "runtime/plan.hpp"

namespace chunkwise::internal {

namespace {

/// Up to this many multiplications, calling BLAS takes longer than doing them.
constexpr std::int64_t kTinyProduct = 64;
/// Loops do about this many multiplications in a millisecond.
constexpr std::int64_t kWorkBetweenPolls = std::int64_t{1} << 23;
/// How many times over a large operand may be decoded because tiles cut its blocks.
constexpr std::int64_t kMaxDecodes = 4;

void multiply(Worker& worker, Gemm gemm) {
  const std::int64_t work_per_row = gemm.columns * gemm.depth;
  if (gemm.dtype.is_complex() ||
      (gemm.dtype.is_float() && gemm.rows * work_per_row > kTinyProduct)) {
    gemm_with_blas(gemm);
    return;
  }
  const std::int64_t at_once = ceil_div(kWorkBetweenPolls, work_per_row);
  for (std::int64_t left = gemm.rows; left > 0; left -= gemm.rows) {
    gemm.rows = std::min(left, at_once);
    gemm_with_loops(gemm);
    gemm.a += gemm.rows * gemm.depth * gemm.dtype.itemsize();
    gemm.c += gemm.rows * gemm.columns * gemm.dtype.itemsize();
    if (left > gemm.rows) worker.poll();
  }
}

/// The partial sums of a product. Its axes are the splits and then those of the result.
struct PartialSums {
  std::array<Expression, 2> operands;
  Coords depth;
  ProductTiling tiling;
  /// If so, tiles above the diagonal are not needed, and get zeros.
  bool is_symmetric;

  /// `numbers` has one for each axis of the partial sums.
  [[nodiscard]] ProductAxes in_groups(const Coords& numbers) const {
    ProductAxes axes = tiling.tile;
    const std::int64_t* next = numbers.begin() + 1;
    for (Coords* group : {&axes.batch, &axes.rows, &axes.columns}) {
      for (std::int64_t& number : *group) number = *next++;
    }
    return axes;
  }

  void compute(Worker& worker, const Box& box, const Strided& out) const {
    const DType dtype = operands.front().dtype();
    if (is_symmetric && box.start[2] >= box.start[1] + box.shape[1]) {
      return fill_strided(out, box.shape, Scalar::zero(dtype));
    }
    const bool is_whole = box.shape == with_first(1, tiling.tile.result());
    const Strided sums = is_whole ? out : worker.take(box.shape, dtype);
    const Coords steps = grid_shape(depth, tiling.tile.depth);
    const auto first_step = [&, count = product(steps)](std::int64_t split) {
      return count / tiling.splits * split + std::min(split, count % tiling.splits);
    };
    ProductAxes start = in_groups(box.start);
    ProductAxes size = in_groups(box.shape);
    const std::int64_t first = first_step(box.start[0]);
    for (std::int64_t step = first; step < first_step(box.start[0] + 1); ++step) {
      const Box part = cell_box(unravel(step, steps), tiling.tile.depth, depth);
      start.depth = part.start;
      size.depth = part.shape;
      add_step(worker, start, size, sums.data, step != first);
    }
    if (!is_whole) copy_strided(out, sums, box.shape, dtype.itemsize());
  }

  void add_step(Worker& worker, const ProductAxes& start, const ProductAxes& size, std::byte* sums,
                bool accumulate) const {
    const Worker::Frame frame(worker);
    const auto& [left, right] = operands;
    left.expect(worker, {start.left(), size.left()});
    right.expect(worker, {start.right(), size.right()});
    Gemm gemm{left.dtype(),
              product(size.rows),
              product(size.columns),
              product(size.depth),
              left.evaluate(worker, {start.left(), size.left()}).data,
              right.evaluate(worker, {start.right(), size.right()}).data,
              sums,
              accumulate};
    const std::size_t itemsize = gemm.dtype.itemsize();
    for (std::int64_t matrices = product(size.batch); matrices > 0; --matrices) {
      multiply(worker, gemm);
      gemm.a += gemm.rows * gemm.depth * itemsize;
      gemm.b += gemm.depth * gemm.columns * itemsize;
      gemm.c += gemm.rows * gemm.columns * itemsize;
    }
  }
};

/// How the values of a planned operand come about.
struct Supply {
  explicit Supply(const PlannedPtr& operand) : grain(operand->rank(), 0) {
    for (const Access& access : formula_of(operand).accesses) {
      if (!access.has_blocks()) continue;
      std::ranges::transform(grain, grain_of(access), grain.begin(), std::ranges::max);
      decoded_bytes += spanned_bytes(access);
      is_computed =
          is_computed || dynamic_cast<const ComputedInput*>(access.input.get()) != nullptr;
    }
  }

  /// Whether to store the operand in blocks of `tile` first, if each is read `reads` times.
  [[nodiscard]] bool needs_a_copy(const Coords& tile, std::int64_t reads,
                                  std::int64_t budget) const {
    if (is_computed && reads > 1) return true;
    std::int64_t decodes = 1;
    for (int axis = 0; axis < tile.size(); ++axis) {
      decodes *= std::max<std::int64_t>(ceil_div(grain[axis], tile[axis]), 1);
    }
    return decodes > kMaxDecodes && 4 * decoded_bytes > static_cast<double>(budget);
  }

  Coords grain;
  double decoded_bytes = 0;
  bool is_computed = false;
};

/// Whether `right` is the transpose of the matrix `left`, as in `a @ a.T` and `a.T @ a`.
bool are_transposes(const PlannedPtr& left, const PlannedPtr& right) {
  const auto origin = [](PlannedPtr node, IndexMap map) {
    for (; node->as<View>() != nullptr; node = node->inputs().front()) {
      map = node->as<View>()->map.then(map);
    }
    return std::pair(node, map);
  };
  return left->rank() == 2 && right->rank() == 2 &&
         origin(left, IndexMap::arrange(left->shape(), {1, 0})) ==
             origin(right, IndexMap::identity(right->shape()));
}

/// The symmetric matrix that has the lower triangle of `matrix`.
PlannedPtr mirrored(const PlannedPtr& matrix) {
  const Coords& shape = matrix->shape();
  const PlannedPtr line = make_planned({shape[0]}, int64, Iota{});
  const PlannedPtr is_lower = make_planned(shape, bool_, Apply{Op::GreaterEqual},
                                           {with_new_axes(line, 1), with_new_axes(line, 0)});
  return make_planned(shape, matrix->dtype(), Apply{Op::Select},
                      {is_lower, matrix, view(matrix, IndexMap::arrange(shape, {1, 0}))});
}

class MatrixProduct final : public Algorithm {
 public:
  MatrixProduct(int batch_rank, int depth_rank)
      : batch_rank_(batch_rank), depth_rank_(depth_rank) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Narrowed narrowed = Algorithm::narrow(node, needed);
    narrowed.produced = needed;
    Region& left = narrowed.inputs.front();
    Region& right = narrowed.inputs.back();
    const auto columns = needed.begin() + (std::ssize(left) - depth_rank_);
    std::copy(needed.begin(), columns, left.begin());
    std::copy_n(needed.begin(), batch_rank_, right.begin());
    std::copy_backward(columns, needed.end(), right.end());
    return narrowed;
  }

  [[nodiscard]] Recipe recipe() const override {
    return {"product", packed(batch_rank_, depth_rank_)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const PlannedPtr& left = call.inputs.front();
    const PlannedPtr& right = call.inputs.back();
    const Supply left_supply(left);
    const Supply right_supply(right);
    const ProductAxes extents =
        ProductAxes::of(left->shape(), right->shape(), batch_rank_, depth_rank_);
    const ProductTiling tiling = tile_product(
        extents, ProductAxes::of(left_supply.grain, right_supply.grain, batch_rank_, depth_rank_),
        call.dtype, plan.budget());
    const ProductAxes& tile = tiling.tile;

    const auto compiled = [&](const PlannedPtr& operand, const Supply& supply,
                              const Coords& own_tile, Coords ProductAxes::* other_side) {
      const std::int64_t reads = product(grid_shape(extents.*other_side, tile.*other_side));
      const bool copy = supply.needs_a_copy(own_tile, reads, plan.budget());
      return compile(plan, copy ? materialize(plan, operand, own_tile) : operand);
    };
    const Expression a = compiled(left, left_supply, tile.left(), &ProductAxes::columns);
    const Expression b = compiled(right, right_supply, tile.right(), &ProductAxes::rows);
    const bool is_symmetric = !tiling.streams && batch_rank_ == 0 && depth_rank_ == 1 &&
                              tile.result() != call.shape && are_transposes(left, right);
    const auto compute = std::bind_front(&PartialSums::compute,
                                         PartialSums{{a, b}, extents.depth, tiling, is_symmetric});
    const Coords block = with_first(1, tile.result());
    // BLAS packs the operands into buffers of its own.
    const std::int64_t elements =
        2 * (product(tile.left()) + product(tile.right())) + product(block);
    PlannedPtr sums =
        on_demand(with_first(tiling.splits, call.shape), call.dtype,
                  {"a matrix product", block, {a, b}, byte_size({elements}, call.dtype), compute});
    if (!tiling.streams) sums = materialize(plan, sums, block);
    if (tiling.splits > 1) {
      std::vector<bool> axes(sums->rank());
      axes.front() = true;
      const Reduce add{call.dtype.is_bool() ? Fold::Max : Fold::Sum, axes, 1};
      sums = leaf(
          plan_sweeps(plan, {}, {{{with_first(1, call.shape), call.dtype, {sums}}, add}}).front());
    }
    const std::vector<int> result_axes = numbers_from(1, call.shape.size());
    const PlannedPtr result = view(sums, IndexMap::arrange(sums->shape(), result_axes));
    return is_symmetric ? mirrored(result) : result;
  }

 private:
  int batch_rank_;
  int depth_rank_;
};

const Restorer kRestorer("product", [](StoredCall& stored) {
  const auto batch_rank = stored.settings.take<int>();
  return matrix_product(stored.inputs.at(0), stored.inputs.at(1), batch_rank,
                        stored.settings.take<int>());
});

}  // namespace

NodePtr matrix_product(const NodePtr& left, const NodePtr& right, int batch_rank, int depth_rank) {
  return make_node(ProductAxes::of(left->shape(), right->shape(), batch_rank, depth_rank).result(),
                   left->dtype(), std::make_shared<MatrixProduct>(batch_rank, depth_rank),
                   {left, right});
}

}  // namespace chunkwise::internal
