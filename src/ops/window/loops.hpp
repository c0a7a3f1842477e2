#pragma once

#include <optional>

#include "base/scratch.hpp"
#include "ops/window/windowed.hpp"

namespace chunkwise::internal {

/// A box of values, and the place for the results of the windows that fit it. Both are dense.
struct WindowBox {
  const WindowRule& rule;
  /// float32 or float64; only the latter if the rule has several long axes, unless for a median.
  DType dtype;
  const std::byte* values;
  Coords shape;
  /// Where the box lies in the whole input, which decides where its segments begin.
  Coords origin;
  std::byte* results;
  Scratch& scratch;
  /// For a weighted sum: one for each position of a window, in C order.
  const double* weights = nullptr;
  /// If set, the values are whole lanes along the one long axis. They stand for lanes that have so
  /// many NaN before them, and enough after them to give a result for each value.
  std::optional<std::int64_t> absent_before{};
};

/// How many lanes go down an axis together, so that they use whole cache lines.
inline constexpr int kStrip = 32;

/// Fewer lanes make a strip too, unless its empty part would take much time or memory.
inline bool goes_in_strips(std::int64_t lanes, std::int64_t rows) {
  return lanes >= kStrip || (lanes >= kStrip / 4 && rows <= 4096);
}

/// For weighted sums, of float64.
void convolve(const WindowBox& box);

/// For every other statistic but the median. Only this one takes `absent_before`. It has a cost for
/// each element that is the same for any window.
void combine_segments(const WindowBox& box);
std::int64_t segment_scratch_bytes(const WindowRule& rule, const Coords& shape);

/// Returns false, having done nothing, unless the windows are short and along one axis.
bool slide_short_medians(const WindowBox& box);
/// At a cost for each element that grows with the logarithm of the window.
void slide_medians(const WindowBox& box);
std::int64_t median_scratch_bytes(const WindowRule& rule, const Coords& shape);

}  // namespace chunkwise::internal
