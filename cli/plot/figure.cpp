#include "figure.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace cli {

namespace {

constexpr Colour kFrameColour{70, 70, 70};
constexpr Colour kGridColour{232, 232, 232};
constexpr Colour kLineColour{31, 104, 172};
constexpr Colour kMissing{190, 190, 190};

// Nine points of viridis, by Stéfan van der Walt and Nathaniel Smith (CC0).
constexpr Colour kRising[] = {{68, 1, 84},    {71, 45, 123},  {59, 82, 139},
                              {44, 114, 142}, {33, 145, 140}, {40, 174, 128},
                              {94, 201, 98},  {173, 220, 48}, {253, 231, 37}};
constexpr Colour kAroundZero[] = {{10, 45, 100},   {50, 120, 185}, {160, 200, 225}, {248, 248, 248},
                                  {245, 175, 140}, {200, 70, 60},  {105, 5, 30}};

constexpr int kTop = 70;
constexpr int kBottom = 65;
constexpr int kLabelRoom = 50;
constexpr int kTickLength = 5;
constexpr int kTickRoom = 9;
constexpr TextStyle kCentred{.align = 0.5};
constexpr TextStyle kTurned{.align = 0.5, .turned = true};

/// The ticks of an axis, and its values at the left or bottom end and at the other.
struct Ruler {
  double from;
  double to;
  std::vector<Tick> ticks;

  Ruler(double first, double last, int count, const Scale& scale = {})
      : from(first),
        to(last),
        ticks(choose_ticks(std::min(first, last), std::max(first, last), count, scale)) {}

  // Halves do not overflow.
  [[nodiscard]] double share(double value) const {
    return (value / 2 - from / 2) / (to / 2 - from / 2);
  }
  /// The pixel of a tick, counted from the first end.
  [[nodiscard]] int pixel(const Tick& tick, int length) const {
    return std::clamp(static_cast<int>(share(tick.value) * length), 0, length - 1);
  }
  [[nodiscard]] int label_length() const {
    int length = 0;
    for (const Tick& tick : ticks) length = std::max(length, text_length(tick.label));
    return length;
  }
};

/// `range` with a margin, and wide enough to be divided.
Range widened(Range range, double margin = 0) {
  constexpr double kMost = std::numeric_limits<double>::max();
  const double size = std::max(std::abs(range.low), std::abs(range.high));
  const double half = range.high / 2 - range.low / 2;
  const bool is_flat = half <= 1e-14 * size || size < 1e-290;
  const double extra = !is_flat ? 2 * margin * half : size < 1e-290 ? 1 : 0.05 * size;
  return {std::max(range.low - extra, -kMost), std::min(range.high + extra, kMost)};
}

Range range_of(const std::vector<double>& least, const std::vector<double>& greatest) {
  Range range{NAN, NAN};
  for (const double value : least) range.low = std::fmin(range.low, value);
  for (const double value : greatest) range.high = std::fmax(range.high, value);
  return std::isnan(range.low) ? Range{0, 1} : range;
}

/// From the outer edge of the lowest cell to that of the highest.
Range edges_of(const Axis& axis) {
  std::vector<double> sorted = axis.positions;
  std::ranges::sort(sorted);
  const std::size_t last = sorted.size() - 1;
  if (last == 0) return widened({sorted[0] - 0.5, sorted[0] + 0.5});
  return widened({sorted[0] - (sorted[1] - sorted[0]) / 2,
                  sorted[last] + (sorted[last] - sorted[last - 1]) / 2});
}

/// Coordinates rise along their axis. Indices keep their order, so that a negative step flips.
std::pair<double, double> ends_of(const Axis& axis) {
  const auto [low, high] = edges_of(axis);
  const bool is_flipped = axis.is_index && axis.positions.front() > axis.positions.back();
  return is_flipped ? std::pair(high, low) : std::pair(low, high);
}

/// For each pixel along the ruler, the cell whose position is nearest.
std::vector<std::size_t> cells_along(const Axis& axis, const Ruler& ruler, int pixels) {
  std::vector<std::size_t> cells;
  for (int pixel = 0; pixel < pixels; ++pixel) {
    const double place = std::lerp(ruler.from, ruler.to, (pixel + 0.5) / pixels);
    const auto distance = [&](double position) { return std::abs(position - place); };
    cells.push_back(std::ranges::min_element(axis.positions, {}, distance) -
                    axis.positions.begin());
  }
  return cells;
}

Colour colour_at(std::span<const Colour> colours, double share) {
  if (std::isnan(share)) return kMissing;
  const double place = std::clamp(share, 0.0, 1.0) * static_cast<double>(colours.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), colours.size() - 2);
  return mix(colours[below], colours[below + 1], place - static_cast<double>(below));
}

void outline(Canvas& canvas, const Rectangle& area) {
  canvas.fill({area.left - 1, area.top - 1, area.width + 2, 1}, kFrameColour);
  canvas.fill({area.left - 1, area.bottom(), area.width + 2, 1}, kFrameColour);
  canvas.fill({area.left - 1, area.top, 1, area.height}, kFrameColour);
  canvas.fill({area.right(), area.top, 1, area.height}, kFrameColour);
}

enum class Side { Left, Right };

void draw_upright_axis(Canvas& canvas, const Rectangle& area, const Ruler& ruler,
                       const std::string& label, Side side) {
  const bool left = side == Side::Left;
  const auto outside = [&](int distance) {
    return left ? area.left - distance : area.right() + distance;
  };
  for (const Tick& tick : ruler.ticks) {
    const int y = area.bottom() - 1 - ruler.pixel(tick, area.height);
    canvas.fill({std::min(outside(0), outside(kTickLength)), y, kTickLength, 1}, kFrameColour);
    canvas.write(tick.label, outside(kTickRoom), y, {.align = left ? 1.0 : 0.0});
  }
  canvas.write(shortened(label, area.height + kBottom),
               outside(ruler.label_length() + kLabelRoom / 2 + 2), area.top + area.height / 2,
               kTurned);
}

/// The ruler along the bottom, with as many ticks as have room for their labels.
Ruler level_ruler(std::pair<double, double> ends, const Scale& scale, int width) {
  for (int count = width / 80;; --count) {
    Ruler ruler(ends.first, ends.second, count, scale);
    if (count <= 2 || std::ssize(ruler.ticks) * (ruler.label_length() + 16) <= width) return ruler;
  }
}

void draw_level_axis(Canvas& canvas, const Rectangle& area, const Ruler& ruler,
                     const std::string& label) {
  for (const Tick& tick : ruler.ticks) {
    const int x = area.left + ruler.pixel(tick, area.width);
    canvas.fill({x, area.bottom(), 1, kTickLength}, kFrameColour);
    canvas.write(tick.label, x, area.bottom() + 17, kCentred);
  }
  canvas.write(shortened(label, area.width), area.left + area.width / 2, area.bottom() + 43,
               kCentred);
}

void draw_titles(Canvas& canvas, const Rectangle& area, const Captions& captions) {
  constexpr TextStyle kTitle{.align = 0.5, .size = 22};
  const int middle = area.left + area.width / 2;
  const int room = area.width + 2 * kLabelRoom;
  const int y = captions.subtitle.empty() ? 40 : 24;
  canvas.write(shortened(captions.title, room, kTitle), middle, y, kTitle);
  canvas.write(shortened(captions.subtitle, room), middle, 50, kCentred);
}

/// Cells are square, unless the frame would be too flat or too narrow to read.
Rectangle map_frame(const Axis& rows, const Axis& columns) {
  const auto extent = [&](const Axis& axis) {
    const Range edges = edges_of(axis);
    return rows.is_index && columns.is_index ? edges.high - edges.low
                                             : static_cast<double>(axis.positions.size());
  };
  const double aspect = std::clamp(extent(columns) / extent(rows), 0.6, 3.0);
  const int height = std::min(kFrameHeight, static_cast<int>(kFrameWidth / aspect));
  const int width = std::min(kFrameWidth, static_cast<int>(height * aspect));
  // Each cell gets a pixel at least.
  return {0, kTop, std::max(width, static_cast<int>(columns.positions.size())),
          std::max(height, static_cast<int>(rows.positions.size()))};
}

}  // namespace

Canvas draw_map(const Axis& rows, const Axis& columns, const std::vector<double>& values,
                const Captions& captions, std::optional<Range> range) {
  Range shown = range.value_or(range_of(values, values));
  // Values well on both sides of zero are most often differences, whose sign matters.
  const double reach = std::max(-shown.low, shown.high);
  if (!range && std::min(-shown.low, shown.high) > reach / 5) shown = {-reach, reach};
  const bool around_zero = shown.low == -shown.high && reach > 0;
  const auto colours = around_zero ? std::span<const Colour>(kAroundZero) : kRising;
  shown = widened(shown);

  Rectangle frame = map_frame(rows, columns);
  const int count = frame.height / 35;
  auto [bottom, top] = ends_of(rows);
  if (rows.is_index || rows.points_down) std::swap(bottom, top);
  const Ruler up(bottom, top, count, rows.scale);
  const Ruler along = level_ruler(ends_of(columns), columns.scale, frame.width);
  const Ruler scale(shown.low, shown.high, count);
  frame.left = kLabelRoom + up.label_length();
  const Rectangle bar{frame.right() + 25, frame.top, 20, frame.height};
  Canvas canvas(bar.right() + scale.label_length() + kLabelRoom, frame.bottom() + kBottom);

  const std::vector<std::size_t> row_at = cells_along(rows, up, frame.height);
  const std::vector<std::size_t> column_at = cells_along(columns, along, frame.width);
  for (int i = 0; i < frame.height; ++i) {
    const int y = frame.bottom() - 1 - i;
    const double* row = &values[row_at[i] * columns.positions.size()];
    for (int x = 0; x < frame.width; ++x) {
      canvas.blend(frame.left + x, y, colour_at(colours, scale.share(row[column_at[x]])));
    }
    canvas.fill({bar.left, y, bar.width, 1}, colour_at(colours, i / (frame.height - 1.0)));
  }
  outline(canvas, frame);
  outline(canvas, bar);
  draw_upright_axis(canvas, frame, up, rows.label, Side::Left);
  draw_upright_axis(canvas, bar, scale, captions.quantity, Side::Right);
  draw_level_axis(canvas, frame, along, columns.label);
  draw_titles(canvas, frame, captions);
  return canvas;
}

Canvas draw_line(const Axis& axis, const std::vector<double>& least,
                 const std::vector<double>& greatest, const Captions& captions,
                 std::optional<Range> range) {
  const Range shown = range ? widened(*range) : widened(range_of(least, greatest), 0.05);
  const bool is_profile = axis.points_down;
  const auto [first, last] = ends_of(axis);
  const int width = is_profile ? kFrameHeight : kFrameWidth;
  const Ruler up = is_profile ? Ruler(last, first, 9, axis.scale) : Ruler(shown.low, shown.high, 9);
  const Ruler along = is_profile ? level_ruler({shown.low, shown.high}, {}, width)
                                 : level_ruler({first, last}, axis.scale, width);
  const Rectangle frame{kLabelRoom + up.label_length(), kTop, width,
                        is_profile ? kFrameHeight : kFrameWidth / 2};
  Canvas canvas(frame.right() + along.label_length() / 2 + 15, frame.bottom() + kBottom);

  for (const Tick& tick : up.ticks) {
    canvas.fill({frame.left, frame.bottom() - 1 - up.pixel(tick, frame.height), frame.width, 1},
                kGridColour);
  }
  const auto point = [&](std::size_t i, double value) {
    const double across =
        std::clamp(along.share(is_profile ? value : axis.positions[i]), -1e4, 1e4);
    const double height = std::clamp(up.share(is_profile ? axis.positions[i] : value), -1e4, 1e4);
    return std::pair(frame.left + across * frame.width, frame.bottom() - height * frame.height);
  };
  const auto join = [&](std::pair<double, double> a, std::pair<double, double> b) {
    canvas.stroke(a.first, a.second, b.first, b.second, kLineColour, frame);
  };
  for (std::size_t i = 0; i < least.size(); ++i) {
    if (std::isnan(least[i])) continue;
    join(point(i, least[i]), point(i, greatest[i]));
    if (i == 0 || std::isnan(least[i - 1])) continue;
    // Joins the nearest values of the two positions.
    const double to = std::clamp(least[i - 1], least[i], greatest[i]);
    const double from = std::clamp(to, least[i - 1], greatest[i - 1]);
    join(point(i - 1, from), point(i, to));
  }
  outline(canvas, frame);
  draw_upright_axis(canvas, frame, up, is_profile ? axis.label : captions.quantity, Side::Left);
  draw_level_axis(canvas, frame, along, is_profile ? captions.quantity : axis.label);
  draw_titles(canvas, frame, captions);
  return canvas;
}

}  // namespace cli
