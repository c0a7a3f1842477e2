#pragma once

#include <optional>
#include <string>
#include <vector>

#include "canvas.hpp"
#include "ticks.hpp"

namespace cli {

/// The most pixels that the values of a figure take.
constexpr int kFrameWidth = 900;
constexpr int kFrameHeight = 600;

struct Range {
  double low;
  double high;
};

struct Axis {
  std::string label;
  /// Finite, and strictly rising or falling.
  std::vector<double> positions;
  Scale scale{.is_whole = true};
  /// The positions are indices. The rows of a map then go down, as in an image.
  bool is_index = true;
  /// It is a depth or a pressure, which is drawn upright with the greatest at the bottom.
  bool points_down = false;
};

struct Captions {
  std::string title;
  std::string subtitle;
  /// What the values are.
  std::string quantity;
};

/// A map with a colour bar. `values` are in C order, finite or NaN.
Canvas draw_map(const Axis& rows, const Axis& columns, const std::vector<double>& values,
                const Captions& captions, std::optional<Range> range);

/// A line that covers all from `least` to `greatest` at each position, and has gaps at NaN.
Canvas draw_line(const Axis& axis, const std::vector<double>& least,
                 const std::vector<double>& greatest, const Captions& captions,
                 std::optional<Range> range);

}  // namespace cli
