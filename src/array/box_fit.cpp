#include "array/box_fit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

namespace chunkwise::internal {

namespace {

constexpr std::int64_t kLongAxis = std::int64_t{1} << 50;
constexpr std::int64_t kRow = 64;
constexpr std::int64_t kRowUnit = 16;

/// The extents to choose from on an axis, given the one that would be most compact.
using Candidates = std::function<Shape(int axis, std::int64_t ideal)>;

Coords lengths_of(Coords shape) {
  std::ranges::replace(shape, 0, kLongAxis);
  return shape;
}

/// A box of about `cells` cells, grown by doubling whichever side is shortest once the
/// `head_start` is reached. A cell is `weights` long.
Coords ideal_box(const Coords& lengths, const Coords& weights, const Coords& head_start,
                 std::int64_t cells) {
  Coords box(lengths.size(), 1);
  const auto side = [&](int i) {
    if (box[i] < head_start[i]) return 0.0;
    return static_cast<double>(box[i]) * static_cast<double>(weights[i]);
  };
  for (;;) {
    int next = -1;
    std::int64_t grown = 0;
    const std::int64_t size = product(box);
    for (int i = box.size() - 1; i >= 0; --i) {
      const std::int64_t extent = std::min({2 * box[i], lengths[i], cells / (size / box[i])});
      if (extent > box[i] && (next < 0 || side(i) < side(next))) {
        next = i;
        grown = extent;
      }
    }
    if (next < 0) return box;
    box[next] = grown;
  }
}

/// Settles one axis after another, and each makes up for those before. After the rows come the
/// short axes, which have the fewest good extents.
Coords fit(Coords lengths, const Coords& weights, const Coords& head_start, BoxSize size,
           const Candidates& candidates) {
  const double all = std::accumulate(
      lengths.begin(), lengths.end(), 1.0,
      [](double so_far, std::int64_t length) { return so_far * static_cast<double>(length); });
  if (all <= static_cast<double>(std::min(size.target, size.most))) return lengths;
  std::vector<int> axes(static_cast<std::size_t>(lengths.size()));
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {},
                    [&](int i) { return std::pair(i == lengths.size() - 1 ? 0 : lengths[i], -i); });
  Coords box(lengths.size(), 1);
  for (const int axis : axes) {
    const std::int64_t ideal = ideal_box(lengths, weights, head_start, size.target)[axis];
    const std::int64_t length = std::exchange(lengths[axis], 1);
    double room = 1;
    for (const std::int64_t other : lengths) room *= static_cast<double>(other);
    const auto cost = [&](std::int64_t extent) {
      const auto width = static_cast<double>(extent);
      const double waste =
          static_cast<double>((extent - length % extent) % extent) / static_cast<double>(length);
      const double distance = std::log2(width / static_cast<double>(ideal));
      const std::int64_t rest = size.most / extent;
      const bool too_small =
          width * std::min(room, static_cast<double>(rest)) < static_cast<double>(size.least);
      return std::tuple(extent > size.most, too_small, waste + 0.1 * distance * distance);
    };
    box[axis] = std::ranges::min(candidates(axis, ideal), {}, cost);
    size = {ceil_div(size.least, box[axis]), std::max<std::int64_t>(size.target / box[axis], 1),
            std::max<std::int64_t>(size.most / box[axis], 1)};
  }
  return box;
}

/// Multiples of `unit` near `ideal` that cut `length` evenly, and the whole if that is near.
Shape even_cuts(std::int64_t length, std::int64_t ideal, std::int64_t unit, std::int64_t shortest) {
  Shape extents;
  const auto add = [&](std::int64_t extent) {
    extents.push_back(std::min(length, std::max(shortest, round_up(extent, unit))));
  };
  add(ideal);
  add(std::max(ideal / unit * unit, unit));
  for (std::int64_t extent = std::max<std::int64_t>(ideal * 2 / 3, 1); extent <= 2 * ideal;
       extent += std::max<std::int64_t>(ideal / 32, 1)) {
    add(ceil_div(length, ceil_div(length, extent)));
  }
  return extents;
}

/// Long rows vectorise, and codecs predict from the row above.
Coords block_head_start(int rank) {
  Coords extents(rank, 1);
  if (rank > 0) extents[rank - 1] = kRow;
  if (rank > 1) extents[rank - 2] = rank > 3 ? kRow / 2 : kRow;
  return extents;
}

Shape divisors(std::int64_t number) {
  constexpr std::int64_t kSearchLimit = 1 << 20;
  Shape found;
  for (std::int64_t d = 1; d <= kSearchLimit && d * d <= number; ++d) {
    if (number % d == 0) found.insert(found.end(), {d, number / d});
  }
  return found;
}

}  // namespace

Coords fit_block(const Coords& shape, const BoxSize& size) {
  const Coords lengths = lengths_of(shape);
  const int rank = shape.size();
  return fit(
      lengths, Coords(rank, 1), block_head_start(rank), size, [&](int axis, std::int64_t ideal) {
        const bool is_row = axis == rank - 1 && ideal >= kRow;
        Shape extents = even_cuts(lengths[axis], ideal, is_row ? kRowUnit : 1, is_row ? kRow : 1);
        // Bounds that are close together may allow no multiple of the unit.
        if (is_row && size.most - size.least < kRowUnit) extents.push_back(ideal);
        return extents;
      });
}

Coords fit_dividing_block(const Coords& chunk_shape, const BoxSize& size) {
  const int rank = chunk_shape.size();
  return fit(chunk_shape, Coords(rank, 1), block_head_start(rank), size,
             [&](int axis, std::int64_t /*ideal*/) { return divisors(chunk_shape[axis]); });
}

Coords fit_chunk(const Coords& shape, const Coords& block_shape, const BoxSize& size) {
  const Coords grid = grid_shape(lengths_of(shape), block_shape);
  Coords chunk =
      fit(grid, block_shape, Coords(shape.size(), 1), size,
          [&](int axis, std::int64_t ideal) { return even_cuts(grid[axis], ideal, 1, 1); });
  for (int axis = 0; axis < chunk.size(); ++axis) {
    chunk[axis] = checked_multiply(chunk[axis], block_shape[axis]);
  }
  return chunk;
}

}  // namespace chunkwise::internal
