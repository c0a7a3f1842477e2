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

/// The state of one lane among those that `fold_into_triangles` keeps.
double* state_of(std::span<double> states, std::int64_t lane, std::int64_t n) {
  const std::int64_t place = lane % kLanesTogether;
  return &states[(lane - place) * triangle_state_size(n) + place];
}

/// Rotates the rows of another state, which is dense and is used up, into `state`.
void merge_triangle(double* state, std::span<double> other, std::int64_t n) {
  const auto own = [&](std::int64_t entry) -> double& { return state[entry * kLanesTogether]; };
  const std::int64_t residual = triangle_state_size(n) - 2;
  for (std::int64_t first = 0; first < n; ++first) {
    const std::span row = other.subspan(first * (n + 1), n + 1);
    for (std::int64_t pivot = first; pivot < n; ++pivot) {
      if (row[pivot] == 0) continue;
      const double length = std::hypot(own(pivot * (n + 1) + pivot), row[pivot]);
      const double cosine = own(pivot * (n + 1) + pivot) / length;
      const double sine = row[pivot] / length;
      for (std::int64_t column = pivot; column <= n; ++column) {
        double& upper = own(pivot * (n + 1) + column);
        const double rotated = cosine * upper + sine * row[column];
        row[column] = cosine * row[column] - sine * upper;
        upper = rotated;
      }
    }
    own(residual) += row[n] * row[n];
  }
  own(residual) += other[residual];
  own(residual + 1) += other[residual + 1];
}

std::span<double> take_states(Worker& worker, std::int64_t lanes, std::int64_t n) {
  const std::span states =
      worker.scratch().take_array<double>(round_up(lanes, kLanesTogether) * triangle_state_size(n));
  std::ranges::fill(states, 0);
  return states;
}

void solve_lanes(Worker& worker, const Cutoff& rule, std::span<double> states, const Box& box,
                 const Strided& out) {
  const std::int64_t n = box.shape[0] - 1;
  const std::int64_t lanes = product(box.shape) / box.shape[0];
  const Strided results = worker.take(box.shape, float64);
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    solve_lane(worker.scratch(), rule, state_of(states, lane, n),
               {reinterpret_cast<double*>(results.data) + lane, static_cast<int>(n + 1), 1, lanes});
  }
  copy_strided(out, results, box.shape, sizeof(double));
}

/// Computes the fits of a box of lanes, from `height` rows at a time.
struct FitLoop {
  Expression predictors;
  Expression values;
  Cutoff rule;
  std::int64_t height;

  void operator()(Worker& worker, const Box& box, const Strided& out) const {
    solve_lanes(worker, rule, folded(worker, box, 0, values.shape()[0]), box, out);
  }

  /// The states of the box's lanes after the rows from `first` to `end`.
  std::span<double> folded(Worker& worker, const Box& box, std::int64_t first,
                           std::int64_t end) const {
    const std::span states =
        take_states(worker, product(box.shape) / box.shape[0], predictors.shape().back());
    for (; first < end; first += height) {
      const std::int64_t rows = std::min(height, end - first);
      fold_tile(worker, {with_extent(box.start, 0, first), with_extent(box.shape, 0, rows)},
                states.data());
    }
    return states;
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

/// Folds segments of `rows` each by themselves, and merges their states. That keeps workers busy
/// where the blocks are whole maps, so that all lanes lie in one box.
PlannedPtr fit_in_segments(Plan& plan, const Coords& shape, const FitLoop& loop,
                           const Coords& lanes, std::int64_t rows, std::int64_t own_bytes) {
  const std::int64_t n = shape[0] - 1;
  const std::int64_t size = triangle_state_size(n);
  const std::int64_t length = loop.values.shape()[0];
  const std::int64_t entries = ceil_div(length, rows) * size;
  const auto rows_of = [=](const Box& box) {
    const std::int64_t first = box.start[0] / size * rows;
    return Box{with_extent(box.start, 0, first),
               with_extent(box.shape, 0, std::min(rows, length - first))};
  };
  const auto fold = [=](Worker& worker, const Box& box, const Strided& out) {
    const Box read = rows_of(box);
    const std::span states = loop.folded(worker, box, read.start[0], read.start[0] + read.shape[0]);
    const std::int64_t count = product(box.shape) / size;
    const Strided dense = worker.take(box.shape, float64);
    auto* next = reinterpret_cast<double*>(dense.data);
    for (std::int64_t entry = 0; entry < size; ++entry) {
      for (std::int64_t lane = 0; lane < count; ++lane) {
        *next++ = state_of(states, lane, n)[entry * kLanesTogether];
      }
    }
    copy_strided(out, dense, box.shape, sizeof(double));
  };
  const auto foresee = [=](const Box& box, const Foresight& tell) {
    tell(loop.values, rows_of(box));
  };
  const Coords block = with_extent(lanes, 0, size);
  const PlannedPtr triangles = materialize(plan,
                                           on_demand(with_extent(shape, 0, entries), float64,
                                                     {"least squares of each lane's segments",
                                                      block,
                                                      {loop.predictors, loop.values},
                                                      own_bytes + byte_size(block, float64),
                                                      fold,
                                                      foresee}),
                                           block);

  const Coords few = affordable_box(plan, lanes, byte_size({entries}, float64));
  const Expression parts = compile_for_boxes(plan, triangles, with_extent(few, 0, entries));
  const auto merge = [=, rule = loop.rule](Worker& worker, const Box& box, const Strided& out) {
    const Box read{box.start, with_extent(box.shape, 0, entries)};
    const Strided dense = take_lanes(worker, read.shape, 0, float64);
    parts.evaluate(worker, read, dense);
    const std::int64_t count = product(read.shape) / entries;
    const std::span all(reinterpret_cast<double*>(dense.data), count * entries);
    const std::span states = take_states(worker, count, n);
    for (std::int64_t at = 0; at < std::ssize(all); at += size) {
      merge_triangle(state_of(states, at / entries, n), all.subspan(at, size), n);
    }
    solve_lanes(worker, rule, states, box, out);
  };
  const Coords result = with_extent(few, 0, n + 1);
  const std::int64_t bytes = own_bytes + byte_size(with_extent(few, 0, entries), float64);
  return materialize(
      plan, on_demand(shape, float64, {"merged least squares", result, {parts}, bytes, merge}),
      result);
}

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
    constexpr std::int64_t kManyTasks = 8;
    constexpr std::int64_t kLeastTiles = 4;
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
    const Coords all_lanes = with_extent(call.shape, 0, 1);
    // The thread count has no say, since the segments fix the order of the rotations.
    const std::int64_t segments =
        std::min({kManyTasks / product(grid_shape(all_lanes, lanes)), length / height / kLeastTiles,
                  room / triangle_state_size(n) / product(all_lanes)});
    if (lanes != all_lanes) predictors = materialize(plan, predictors);
    const FitLoop loop{
        compile_for_boxes(plan, predictors, {height, n}),
        compile_for_boxes(plan, values, with_extent(lanes, 0, cuts_blocks ? length : height)),
        rule_, height};
    const Coords block = with_extent(lanes, 0, n + 1);
    const std::int64_t own_size =
        round_up(product(lanes), kLanesTogether) * triangle_state_size(n) + height * row_size +
        product(block) + solver_size;
    if (segments > 1 && !cuts_blocks) {
      const std::int64_t rows = round_up(ceil_div(length, segments), height);
      return fit_in_segments(plan, call.shape, loop, lanes, rows, own_size * kNumber);
    }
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
