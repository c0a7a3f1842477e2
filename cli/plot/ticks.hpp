#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chunkwise/calendar.hpp"

namespace cli {

struct Tick {
  double value;
  std::string label;
};

struct Scale {
  bool is_whole = false;
  /// If there is one, the values are dates: the seconds since the start of its day 0.
  std::optional<chunkwise::Calendar> calendar{};
};

/// About `count` round values from `low` to `high`, which is greater.
std::vector<Tick> choose_ticks(double low, double high, int count, const Scale& scale);

/// One value of a scale as text.
std::string format_position(double value, const Scale& scale);

}  // namespace cli
