// The product with a sparse matrix, such as the weights that take one grid to another.

#include <algorithm>
#include <array>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/interpolation.hpp"
#include "chunkwise/manipulation.hpp"
#include "ops/definition.hpp"
#include "ops/interpolate/common.hpp"
#include "ops/reduce/merged_axes.hpp"
#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"
#include "runtime/worker.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

using Integers = std::vector<std::int64_t>;

/// Compressed sparse rows.
struct Rows {
  Integers starts{0};
  Integers columns{};
  std::vector<double> weights{};

  [[nodiscard]] std::int64_t count() const { return std::ssize(starts) - 1; }

  [[nodiscard]] Rows part(const Run& wanted) const {
    Rows taken;
    for (std::int64_t i = 0; i < wanted.count; ++i) {
      const std::int64_t first = starts[wanted.at(i)];
      const std::int64_t end = starts[wanted.at(i) + 1];
      taken.columns.insert(taken.columns.end(), columns.begin() + first, columns.begin() + end);
      taken.weights.insert(taken.weights.end(), weights.begin() + first, weights.begin() + end);
      taken.starts.push_back(std::ssize(taken.columns));
    }
    return taken;
  }
};

/// Bands of rows, with the columns that each one needs laid side by side. A view of those reads no
/// block in vain, and has each element read once, so the block cache knows when a block is done.
struct Bands {
  Bands(const Rows& rows, std::int64_t rows_each) : height(rows_each), places(rows.columns) {
    IndexList::Builder all;
    for (std::int64_t row = 0; row < rows.count(); row += height) {
      const std::span own(places.begin() + rows.starts[row],
                          places.begin() + rows.starts[std::min(row + height, rows.count())]);
      Integers needed(own.begin(), own.end());
      std::ranges::sort(needed);
      needed.erase(std::ranges::unique(needed).begin(), needed.end());
      for (const std::int64_t column : needed) all.add(column);
      for (std::int64_t& place : own)
        place = std::ranges::lower_bound(needed, place) - needed.begin();
      starts.push_back(starts.back() + std::ssize(needed));
      widest = std::max(widest, std::ssize(needed));
    }
    columns = all.build();
  }

  std::int64_t height;
  /// For each entry of the matrix, where its column lies among those of its band.
  Integers places;
  IndexList columns;
  /// Where each band starts in `columns`.
  Integers starts{0};
  std::int64_t widest = 1;
};

struct Multiplying {
  std::shared_ptr<const Rows> rows;
  std::shared_ptr<const Bands> bands;
  Expression values;
  int axis;

  [[nodiscard]] Box read_for(const Box& box) const {
    const std::int64_t* ends = &bands->starts[box.start[axis] / bands->height];
    return {with_extent(box.start, axis, ends[0]), with_extent(box.shape, axis, ends[1] - ends[0])};
  }

  /// One row, for `kLanes` lanes that lie side by side. Their sums stay in registers.
  template <int kLanes, class T>
  void sum_row(std::int64_t row, const T* from, std::int64_t step, T* to) const {
    std::array<double, kLanes> sums{};
    for (std::int64_t entry = rows->starts[row]; entry < rows->starts[row + 1]; ++entry) {
      const T* column = from + bands->places[entry] * step;
      const double weight = rows->weights[entry];
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] += weight * column[lane];
    }
    for (int lane = 0; lane < kLanes; ++lane) to[lane] = static_cast<T>(sums[lane]);
  }

  template <class T>
  void compute(Worker& worker, const Box& box, const Strided& out) const {
    constexpr int kMany = 8;
    const Box read = read_for(box);
    if (read.shape[axis] == 0) {
      fill_strided(out, box.shape, Scalar::zero(values.dtype()));
      return;
    }
    const auto* from = reinterpret_cast<const T*>(values.evaluate(worker, read).data);
    const Strided results = worker.take(box.shape, values.dtype());
    const std::int64_t lanes = dense_strides(box.shape, 1)[axis];
    auto* to = reinterpret_cast<T*>(results.data);
    for (const T* end = to + product(box.shape); to != end; from += read.shape[axis] * lanes) {
      for (std::int64_t row = box.start[axis]; row < box.start[axis] + box.shape[axis];
           ++row, to += lanes) {
        std::int64_t lane = 0;
        for (; lane + kMany <= lanes; lane += kMany)
          sum_row<kMany>(row, from + lane, lanes, to + lane);
        for (; lane < lanes; ++lane) sum_row<1>(row, from + lane, lanes, to + lane);
      }
    }
    copy_strided(out, results, box.shape, sizeof(T));
  }

  void foresee(const Box& box, const Foresight& tell) const {
    if (const Box read = read_for(box); read.shape[axis] != 0) tell(values, read);
  }
};

class SparseProduct final : public Algorithm {
 public:
  SparseProduct(Rows rows, int axis)
      : rows_(std::make_shared<Rows>(std::move(rows))), axis_(axis) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Region lanes = needed;
    lanes[axis_] = {0, 1, node.inputs().front()->shape()[axis_]};
    if (needed[axis_].count == rows_->count()) return {needed, {lanes}};
    return {needed, {lanes}, std::make_shared<SparseProduct>(rows_->part(needed[axis_]), axis_)};
  }
  [[nodiscard]] Recipe recipe() const override {
    return {"sparse_matmul", packed(rows_->starts, rows_->columns, rows_->weights, axis_)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    if (rows_->columns.empty())
      return view(make_planned({}, call.dtype, Constant{Scalar::zero(call.dtype)}),
                  IndexMap::broadcast({}, call.shape));
    const PlannedPtr& input = call.inputs.front();
    const Coords natural = clipped(natural_box(plan, input), input->shape());
    const auto bands =
        bands_for(plan, ceil_div(input->shape()[axis_], natural[axis_]), input->shape()[axis_]);
    const std::int64_t lane_bytes = byte_size({bands->widest + bands->height}, call.dtype);
    const Coords lanes = affordable_box(plan, with_extent(natural, axis_, 1), lane_bytes);
    const Expression values = compile_for_boxes(plan, view_along(input, axis_, bands->columns),
                                                with_extent(lanes, axis_, bands->widest));
    const Multiplying multiplying{rows_, bands, values, axis_};
    const auto compute =
        call.dtype == float32 ? &Multiplying::compute<float> : &Multiplying::compute<double>;
    return on_demand(call.shape, call.dtype,
                     {"a product with a sparse matrix",
                      with_extent(lanes, axis_, bands->height),
                      {values},
                      product(lanes) * lane_bytes,
                      std::bind_front(compute, multiplying),
                      std::bind_front(&Multiplying::foresee, multiplying)});
  }

 private:
  /// About one band for each of the input's `blocks`, but fewer if they would share many columns.
  [[nodiscard]] std::shared_ptr<const Bands> bands_for(const Plan& plan, std::int64_t blocks,
                                                       std::int64_t columns) const {
    const std::int64_t most = std::clamp<std::int64_t>(plan.budget() / 256, 1, rows_->count());
    for (std::int64_t height = ceil_div(rows_->count(), blocks);; height *= 4) {
      auto bands = std::make_shared<const Bands>(*rows_, std::min(height, most));
      if (height >= most || bands->columns.size() <= columns + columns / 2) return bands;
    }
  }

  std::shared_ptr<const Rows> rows_;
  int axis_;
};

NodePtr multiplied(Rows rows, const NodePtr& x, int axis) {
  axis = normalize_axis(axis, x->rank());
  if (rows.starts.empty() || rows.starts.front() != 0 || !std::ranges::is_sorted(rows.starts) ||
      rows.starts.back() > std::ssize(rows.columns) || rows.columns.size() != rows.weights.size()) {
    throw ValueError("indptr must rise from 0 to the length of indices, which is that of data");
  }
  rows.columns.resize(rows.starts.back());
  rows.weights.resize(rows.starts.back());
  for (const std::int64_t column : rows.columns) {
    if (column < 0 || column >= x->shape()[axis])
      fail<ValueError>("the matrix has an entry in column {}, and {} columns", column,
                       x->shape()[axis]);
  }
  const DType dtype = interpolated_type("sparse_matmul", x->dtype());
  const Coords shape = with_extent(x->shape(), axis, rows.count());
  if (x->size() == 0) return filled(shape, Scalar::zero(dtype));
  return make_node(shape, dtype, std::make_shared<SparseProduct>(std::move(rows), axis),
                   {cast(x, dtype)});
}

const Restorer kRestorer("sparse_matmul", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  Rows rows{in.take<Integers>(), in.take<Integers>(), in.take<std::vector<double>>()};
  return multiplied(std::move(rows), stored.inputs.at(0), in.take<int>());
});

std::vector<Definition> definitions() {
  return {{.signature = "sparse_matmul(matrix, x, axis=0)",
           .doc = "Multiply each lane along `axis` by a sparse matrix: SciPy's, or `(data, "
                  "indices, indptr, columns)`. Several axes count as one.",
           .build =
               [](const Argument& matrix, const Array& x, const Axes& axis) {
                 const auto* parts = matrix.as<Argument::Sequence>();
                 if (parts == nullptr || parts->items.size() != 4)
                   throw TypeError(
                       "the matrix must be SciPy's, or (data, indices, indptr, columns)");
                 const std::vector<Argument>& items = parts->items;
                 return sparse_matmul(
                     {items[0].array(), items[1].array(), items[2].array(), items[3].integer()}, x,
                     axis);
               },
           .takes_dimension_names = false}};
}

const Catalogued kCatalogued("Products", definitions);

}  // namespace

Array sparse_matmul(const SparseMatrix& matrix, const Array& x, const Axes& axis) {
  if (!matrix.data.dtype().is_real()) refuse_dtype("sparse_matmul", matrix.data.dtype());
  if (!matrix.indices.dtype().is_integer() || !matrix.indptr.dtype().is_integer())
    throw TypeError("indices and indptr must hold integers");
  const std::vector<int> axes = axis_list(axis, x.ndim());
  if (axes.empty()) throw ValueError("sparse_matmul needs an axis");
  const int first = std::ranges::min(axes);
  const std::vector<bool> flags = axis_flags(axes, x.ndim());
  std::int64_t length = 1;
  for (const int each : axes) length *= x.shape()[each];
  if (length != matrix.columns)
    fail<ValueError>("a matrix of {} columns does not fit lanes of {} elements", matrix.columns,
                     length);
  const Array together = moveaxis(x, axes, numbers_from(first, static_cast<int>(axes.size())));
  const Array lanes = reshape(together, merged_shape(x.shape(), flags, length).to_shape())
                          .astype(promote_types(x.dtype(), matrix.data.dtype()));
  Rows rows{matrix.indptr.to_vector<std::int64_t>(), matrix.indices.to_vector<std::int64_t>(),
            matrix.data.to_vector<double>()};
  return make_array(multiplied(std::move(rows), node_of(lanes), first),
                    pick_dims(x.dims(), merged_origins(flags)));
}

}  // namespace chunkwise
