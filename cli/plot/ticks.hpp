#pragma once

#include <string>
#include <vector>

namespace cli {

struct Tick {
  double value;
  std::string label;
};

enum class Scale { Real, Whole, Dates };

/// About `count` round values from `low` to `high`, which is greater. Dates are seconds since 1970.
std::vector<Tick> choose_ticks(double low, double high, int count, Scale scale);

/// One value of a scale as text.
std::string format_position(double value, Scale scale);

}  // namespace cli
