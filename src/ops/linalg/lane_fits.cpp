#include "ops/linalg/lane_fits.hpp"

#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "chunkwise/linalg_errors.hpp"
#include "ops/linalg/gemm.hpp"
#include "ops/linalg/lane_triangles.hpp"
#include "ops/linalg/lapack.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/sweep_planning.hpp"

namespace chunkwise::internal {

namespace {

/// An upper bound on the condition number of a triangle; not a finite one if it is singular.
double condition_bound(const Matrix<double>& r, std::span<double> room) {
  double squares = 0;
  double inverse_squares = 0;
  for (int column = 0; column < r.rows; ++column) {
    for (int row = column; row >= 0; --row) {
      double rest = row == column ? 1 : 0;
      for (int k = row + 1; k <= column; ++k) rest -= r(row, k) * room[k];
      room[row] = rest / r(row, row);
      inverse_squares += room[row] * room[row];
      squares += r(row, column) * r(row, column);
    }
  }
  return std::sqrt(squares * inverse_squares);
}

/// Writes the shortest solution to the column `out`, and adds what it leaves to the residual below.
void solve_deficient(Scratch& scratch, const Matrix<double>& r, const Matrix<double>& projected,
                     double rcond, double count, const Matrix<double>& out) {
  const int n = r.rows;
  const auto u = Matrix<double>::take(scratch, n, n);
  const auto vh = Matrix<double>::take(scratch, n, n);
  const BlasTurn turn;
  const Matrix<double> s = Lapack<double>{scratch}.svd(r, u, vh);
  for (int j = 0; j < n; ++j) out(j, 0) = 0;
  for (int k = 0; k < n; ++k) {
    double share = 0;
    for (int j = 0; j < n; ++j) share += u(j, k) * projected(j, 0);
    if (k < count && s(0, k) > rcond * s(0, 0)) {
      for (int j = 0; j < n; ++j) out(j, 0) += vh(k, j) * (share / s(0, k));
    } else {
      out(n, 0) += share * share;
    }
  }
}

/// Writes the coefficients and the residual of one lane to the column `out`.
void solve_lane(Scratch& scratch, const Cutoff& rule, const double* state,
                const Matrix<double>& out) {
  const int n = out.rows - 1;
  const double count = state[(triangle_state_size(n) - 1) * kLanesTogether];
  if (count == 0) {
    out.fill(std::numeric_limits<double>::quiet_NaN());
    return;
  }
  out(n, 0) = state[(triangle_state_size(n) - 2) * kLanesTogether];
  const Scratch::Frame frame(scratch);
  const auto r = Matrix<double>::take(scratch, n, n);
  const auto projected = Matrix<double>::take(scratch, n, 1);
  const std::span scales = scratch.take_array<double>(n);
  const auto entry = [&](std::int64_t row, int column) {
    return state[(row * (n + 1) + column) * kLanesTogether];
  };
  for (int column = 0; column < n; ++column) {
    double squares = 0;
    for (int row = 0; row <= column; ++row) squares += entry(row, column) * entry(row, column);
    scales[column] = rule.normalises && squares > 0 ? 1 / std::sqrt(squares) : 1;
    for (int row = 0; row < n; ++row) r(row, column) = entry(row, column) * scales[column];
    projected(column, 0) = entry(column, n);
  }
  const double rcond = rule.rcond.value_or(rule.epsilon * std::max<double>(count, n));
  if (count >= n && condition_bound(r, scratch.take_array<double>(n)) * rcond < 1) {
    for (int row = n - 1; row >= 0; --row) {
      double rest = projected(row, 0);
      for (int k = row + 1; k < n; ++k) rest -= r(row, k) * out(k, 0);
      out(row, 0) = rest / r(row, row);
    }
  } else {
    solve_deficient(scratch, r, projected, rcond, count, out);
  }
  for (int row = 0; row < n; ++row) out(row, 0) *= scales[row];
}

/// Computes the fits of a box of lanes, from `height` rows at a time.
struct FitLoop {
  Expression predictors;
  Expression values;
  Cutoff rule;
  std::int64_t height;

  void operator()(Worker& worker, const Box& box, const Strided& out) const {
    const std::int64_t n = box.shape[0] - 1;
    const std::int64_t lanes = product(box.shape) / box.shape[0];
    const std::span states = worker.scratch().take_array<double>(round_up(lanes, kLanesTogether) *
                                                                 triangle_state_size(n));
    std::ranges::fill(states, 0);
    for (std::int64_t first = 0; first < values.shape()[0]; first += height) {
      const std::int64_t rows = std::min(height, values.shape()[0] - first);
      fold_tile(worker, {with_extent(box.start, 0, first), with_extent(box.shape, 0, rows)},
                states.data());
    }
    const Strided results = worker.take(box.shape, float64);
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const std::int64_t place = lane % kLanesTogether;
      solve_lane(
          worker.scratch(), rule, &states[(lane - place) * triangle_state_size(n) + place],
          {reinterpret_cast<double*>(results.data) + lane, static_cast<int>(n + 1), 1, lanes});
    }
    copy_strided(out, results, box.shape, sizeof(double));
  }

  void fold_tile(Worker& worker, const Box& tile, double* states) const {
    const Worker::Frame frame(worker);
    const std::int64_t n = predictors.shape().back();
    const std::int64_t rows = tile.shape[0];
    const std::int64_t lanes = product(tile.shape) / rows;
    values.expect(worker, tile);
    const auto* a = reinterpret_cast<const double*>(
        predictors.evaluate(worker, {{tile.start[0], 0}, {rows, n}}).data);
    const auto* b = reinterpret_cast<const double*>(values.evaluate(worker, tile).data);
    double* room =
        worker.scratch().take_array<double>((n + 1) * kRowsAtOnce * kLanesTogether).data();
    for (std::int64_t row = 0; row < rows; row += kRowsAtOnce) {
      worker.poll();
      fold_into_triangles(
          {std::min(kRowsAtOnce, rows - row), n, lanes, a + row * n, b + row * lanes}, states,
          room);
    }
  }
};

class LaneFits final : public Algorithm {
 public:
  explicit LaneFits(const Cutoff& rule) : rule_(rule) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Narrowed narrowed = Algorithm::narrow(node, needed);
    std::copy(needed.begin() + 1, needed.end(), narrowed.produced.begin() + 1);
    std::copy(needed.begin() + 1, needed.end(), narrowed.inputs.back().begin() + 1);
    return narrowed;
  }

  [[nodiscard]] Recipe recipe() const override {
    return {"fit_lanes", packed(rule_.rcond, rule_.epsilon, rule_.normalises)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    constexpr std::int64_t kLeastRows = 16;
    constexpr std::int64_t kNumber = sizeof(double);
    const PlannedPtr& values = call.inputs.back();
    const std::int64_t length = values->shape()[0];
    const std::int64_t n = call.shape[0] - 1;
    const std::int64_t room = plan.budget() / 8 / kNumber;
    const std::int64_t solver_size = checked_multiply(n + 1, 8 * n + kRowsAtOnce * kLanesTogether);
    if (solver_size + kLanesTogether * triangle_state_size(n) > plan.budget() / kNumber) {
      fail<BudgetError>(
          "a fit that skips NaN must fit the memory budget, which is too small for {} predictors; "
          "raise the option `memory`, or pass skipna=False",
          n);
    }
    // A tile is made of whole blocks if the budget allows, so that each is decoded once.
    const Coords natural = clipped(natural_box(plan, values), values->shape());
    Coords lanes = with_extent(natural, 0, 1);
    for (std::int64_t& extent : lanes) {
      while (extent > 1 && product(lanes) > room / (triangle_state_size(n) + kLeastRows))
        extent = ceil_div(extent, 2);
    }
    const std::int64_t row_size = product(lanes) + n;
    const std::int64_t wanted =
        std::clamp<std::int64_t>(kMiB / kNumber / row_size, kLeastRows, kRowsAtOnce);
    const std::int64_t height = std::clamp<std::int64_t>(
        room / row_size, 1, std::min(round_up(wanted, natural[0]), length));
    const bool cuts_blocks = lanes != with_extent(natural, 0, 1);
    PlannedPtr predictors = call.inputs.front();
    if (lanes != with_extent(call.shape, 0, 1)) predictors = materialize(plan, predictors);
    const FitLoop loop{
        compile_for_boxes(plan, predictors, {height, n}),
        compile_for_boxes(plan, values, with_extent(lanes, 0, cuts_blocks ? length : height)),
        rule_, height};
    const Coords block = with_extent(lanes, 0, n + 1);
    const std::int64_t own_size =
        round_up(product(lanes), kLanesTogether) * triangle_state_size(n) + height * row_size +
        product(block) + solver_size;
    const auto foresee = [all = loop.values](const Box& box, const Foresight& tell) {
      tell(all, {box.start, with_extent(box.shape, 0, all.shape()[0])});
    };
    return materialize(plan,
                       on_demand(call.shape, float64,
                                 {"least squares of each lane",
                                  block,
                                  {loop.predictors, loop.values},
                                  own_size * kNumber,
                                  loop,
                                  foresee}),
                       block);
  }

 private:
  Cutoff rule_;
};

const Restorer kRestorer("fit_lanes", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  return fit_lanes(stored.inputs.at(0), stored.inputs.at(1),
                   {in.take<std::optional<double>>(), in.take<double>(), in.take<bool>()});
});

}  // namespace

NodePtr fit_lanes(const NodePtr& predictors, const NodePtr& values, const Cutoff& rule) {
  if (predictors->rank() != 2 || predictors->size() == 0 || predictors->dtype() != float64 ||
      values->rank() == 0 || values->dtype() != float64 ||
      values->shape()[0] != predictors->shape()[0]) {
    throw ValueError("the predictors of a fit do not suit its values");
  }
  return make_node(with_extent(values->shape(), 0, predictors->shape()[1] + 1), float64,
                   std::make_shared<LaneFits>(rule), {predictors, values});
}

}  // namespace chunkwise::internal
