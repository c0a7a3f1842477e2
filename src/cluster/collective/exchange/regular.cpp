// Block and cyclic distributions over a grid of ranks.

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "cluster/collective/exchange/decomposition.hpp"

namespace chunkwise::internal::inline collective {

namespace {

using mpi::Spread;

bool is_divided(const Spread& spread) { return spread.kind != Spread::Kind::Whole; }

/// Every kind of axis is cyclic, with runs of this length.
std::int64_t run_length(std::int64_t extent, const Spread& spread, std::int64_t ranks) {
  const bool in_turn = spread.kind == Spread::Kind::Cyclic && ranks > 1;
  return std::max<std::int64_t>(in_turn ? std::min(spread.length, extent) : ceil_div(extent, ranks),
                                1);
}

Stripes stripes_of(std::int64_t extent, std::int64_t run, std::int64_t ranks, std::int64_t place) {
  const std::int64_t runs = ceil_div(extent, run);
  if (place >= runs) return {extent, extent};
  const std::int64_t start = place * run;
  if (place + ranks >= runs) return {start, start + std::min(run, extent - start)};
  return {start, extent, 0, run, run * ranks};
}

class GridSearch {
 public:
  GridSearch(const Coords& shape, const std::vector<Spread>& axes, int ranks)
      : shape_(shape), axes_(axes), grid_(shape.size(), 1) {
    for (int divisor = ranks; divisor > 0; --divisor) {
      if (ranks % divisor == 0) divisors_.push_back(divisor);
    }
    from_axis(0, ranks);
  }

  [[nodiscard]] const Coords& best() const { return best_; }

 private:
  /// Enough for any job of up to six divided axes. With more, a good grid will do.
  static constexpr int kMostSteps = 4'000'000;

  void from_axis(int axis, std::int64_t ranks) {  // NOLINT(misc-no-recursion)
    if (++steps_ > kMostSteps && !best_.empty()) return;
    if (axis == shape_.size()) {
      if (ranks == 1) consider();
      return;
    }
    for (const std::int64_t along : divisors_) {
      if (ranks % along != 0 || (along > 1 && !is_divided(spread(axis)))) continue;
      grid_[axis] = along;
      from_axis(axis + 1, ranks / along);
    }
  }

  void consider() {
    double load = 1;
    double surface = 0;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const std::int64_t extent = std::max<std::int64_t>(shape_[axis], 1);
      const std::int64_t run = run_length(extent, spread(axis), grid_[axis]);
      const auto most = static_cast<double>(stripes_of(extent, run, grid_[axis], 0).count());
      surface = surface * most + load;
      load *= most;
    }
    // Of equals the first wins, which divides the leading axes most and keeps rows long.
    if (best_.empty() || std::pair(load, surface) < least_) {
      best_ = grid_;
      least_ = {load, surface};
    }
  }

  [[nodiscard]] const Spread& spread(int axis) const {
    return axes_[static_cast<std::size_t>(axis)];
  }

  const Coords& shape_;
  const std::vector<Spread>& axes_;
  Shape divisors_;
  Coords grid_;
  Coords best_;
  std::pair<double, double> least_;
  int steps_ = 0;
};

class RegularDecomposition final : public Decomposition {
 public:
  RegularDecomposition(const Coords& shape, const std::vector<Spread>& axes, const Coords& grid,
                       const Coords& ghosts, int ranks, int rank)
      : Decomposition(shape, ghosts, rank), grid_(grid), ranks_(ranks) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      const Spread& spread = axes[static_cast<std::size_t>(axis)];
      if (spread.kind == Spread::Kind::Cyclic && ghosts[axis] != 0) {
        fail<ValueError>(
            "axis {} is cyclic, and can have no ghost cells; give a width for each axis", axis);
      }
      runs_.push_back(run_length(shape[axis], spread, grid[axis]));
    }
    if (rank >= 0) add_own(patch_of(rank));
  }

  [[nodiscard]] Coords grid() const override { return grid_; }
  [[nodiscard]] Coords tile() const override { return runs_; }

 private:
  [[nodiscard]] bool replicated() const override { return product(grid_) == 1; }

  [[nodiscard]] Patch patch_of(int rank) const {
    const Coords place = unravel(replicated() ? 0 : rank, grid_);
    Patch patch{rank, 0, {}};
    for (int axis = 0; axis < grid_.size(); ++axis) {
      patch.axes.push_back(stripes_of(shape()[axis], runs_[axis], grid_[axis], place[axis]));
      patch.axes.back().offset = ghosts()[axis];
    }
    return patch;
  }

  [[nodiscard]] std::vector<Patch> meeting(const Box& box, Traffic traffic) const override {
    std::vector<Patch> found;
    if (replicated()) {
      const int copies = traffic == Traffic::Read ? ranks_ : 1;
      for (int rank = 0; rank < copies; ++rank) found.push_back(patch_of(rank));
      return found;
    }
    Box runs = box;
    for (int axis = 0; axis < grid_.size(); ++axis) {
      const std::int64_t end = ceil_div(box.start[axis] + box.shape[axis], runs_[axis]);
      runs.start[axis] /= runs_[axis];
      runs.shape[axis] = std::min(end - runs.start[axis], grid_[axis]);
    }
    Coords step(grid_.size(), 0);
    do {
      Coords place = step;
      for (int axis = 0; axis < grid_.size(); ++axis) {
        place[axis] = (runs.start[axis] + step[axis]) % grid_[axis];
      }
      found.push_back(patch_of(static_cast<int>(ravel(place, grid_))));
    } while (advance(step, runs.shape));
    std::ranges::sort(found, {}, &Patch::rank);
    return found;
  }

  Coords grid_;
  Coords runs_;
  int ranks_;
};

}  // namespace

Coords process_grid(const Coords& shape, const std::vector<Spread>& axes, const Coords& given,
                    int ranks) {
  if (std::ssize(axes) != shape.size()) {
    fail<ValueError>("the shape {} needs a distribution for each of its axes, not for {}",
                     to_string(shape), axes.size());
  }
  for (const Spread& spread : axes) {
    if (spread.kind == Spread::Kind::Cyclic && spread.length < 1) {
      fail<ValueError>("the runs of a cyclic axis must be at least 1 long, not {}", spread.length);
    }
  }
  const auto divided = std::ranges::count_if(axes, is_divided);
  if (given.empty()) {
    return divided == 0 ? Coords(shape.size(), 1) : GridSearch(shape, axes, ranks).best();
  }
  if (given.size() != shape.size() && given.size() != divided) {
    fail<ValueError>("the grid {} needs a count for each of the {} axes, or of the {} divided ones",
                     to_string(given), shape.size(), divided);
  }
  Coords grid;
  int next = 0;
  for (const Spread& spread : axes) {
    grid.push_back(is_divided(spread) || given.size() == shape.size() ? given[next++] : 1);
    if (grid.back() < 1 || (grid.back() > 1 && !is_divided(spread))) {
      fail<ValueError>("the grid {} cannot have {} ranks along axis {}{}", to_string(given),
                       grid.back(), grid.size() - 1, grid.back() > 1 ? ", which is whole" : "");
    }
  }
  if (divided != 0 && product(grid) != ranks) {
    fail<ValueError>("the grid {} has {} places for {} compute ranks", to_string(given),
                     product(grid), ranks);
  }
  return grid;
}

DecompositionPtr regular_decomposition(const Coords& shape, const std::vector<Spread>& axes,
                                       const Coords& grid, const Coords& ghosts, int ranks,
                                       int rank) {
  return std::make_shared<RegularDecomposition>(shape, axes, grid, ghosts, ranks, rank);
}

}  // namespace chunkwise::internal::inline collective
