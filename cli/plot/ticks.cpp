#include "ticks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "chunkwise/dtype.hpp"

namespace cli {

namespace {

namespace cw = chunkwise;
using Unit = cw::TimeUnit;

constexpr double kDay = 86400;
constexpr double kYear = 365.2425 * kDay;

/// The least of 1, 2 and 5 times a power of ten that reaches `least`.
double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

std::vector<Tick> number_ticks(double low, double high, double step) {
  const double largest = std::max(std::abs(low), std::abs(high));
  const auto exponent = [](double value) {
    return static_cast<int>(std::floor(std::log10(value) + 1e-9));
  };
  const bool is_plain = largest < 1e7 && largest >= 1e-3;
  const int decimals = std::max(0, (is_plain ? 0 : exponent(largest)) - exponent(step));
  std::vector<Tick> ticks;
  const double first = std::ceil(low / step - 1e-9);
  for (int i = 0; i <= std::floor(high / step + 1e-9) - first; ++i) {
    const double value = (first + i) * step;
    ticks.push_back({value, value == 0 ? "0"
                            : is_plain ? fmt::format("{:.{}f}", value, decimals)
                                       : fmt::format("{:.{}e}", value, decimals)});
  }
  return ticks;
}

struct DateStep {
  Unit unit;
  std::int64_t count;
};

DateStep date_step(double least) {
  struct Steps {
    Unit unit;
    double seconds;
    std::vector<int> counts;
  };
  const Steps choices[] = {
      {Unit::Second, 1, {1, 2, 5, 15, 30}},
      {Unit::Minute, 60, {1, 2, 5, 15, 30, 60, 120, 180, 360, 720}},
      {Unit::Day, kDay, {1, 2, 5, 10}},
      {Unit::Month, kYear / 12, {1, 2, 3, 6}},
  };
  for (const Steps& steps : choices) {
    for (const int count : steps.counts) {
      if (count * steps.seconds >= least) return {steps.unit, count};
    }
  }
  return {Unit::Year, std::llround(round_step(std::max(1.0, least / kYear)))};
}

std::vector<Tick> date_ticks(double low, double high, int count, const cw::Calendar& calendar) {
  const auto [unit, step] = date_step((high - low) / count);
  // Labels with a time of day are twice as long.
  if (unit > Unit::Day && count > 4) return date_ticks(low, high, 4, calendar);
  std::vector<Tick> ticks;
  if (unit >= Unit::Day) {
    const std::int64_t length = step * (unit == Unit::Day ? 86400 : unit == Unit::Minute ? 60 : 1);
    for (std::int64_t n = std::llround(std::ceil(low / static_cast<double>(length)));
         static_cast<double>(n * length) <= high; ++n) {
      ticks.push_back({static_cast<double>(n * length), calendar.format(n * length)});
    }
    return ticks;
  }
  const std::int64_t months = unit == Unit::Year ? 12 * step : step;
  const std::int64_t year = calendar.date_of(std::llround(std::floor(low / kDay))).year;
  const std::int64_t first_year = unit == Unit::Year ? year - (year % step + step) % step : year;
  for (std::int64_t month = 1;; month += months) {
    // Counted in years, since a calendar may lack the year 0.
    const auto day = calendar.day_number(
        {first_year + (month - 1) / 12, static_cast<int>((month - 1) % 12) + 1, 1});
    if (!day) continue;
    const double seconds = static_cast<double>(*day) * kDay;
    if (seconds > high) return ticks;
    const std::string date = calendar.format(std::llround(seconds));
    if (seconds >= low)
      ticks.push_back({seconds, date.substr(0, date.size() - (unit == Unit::Year ? 6 : 3))});
  }
}

}  // namespace

std::vector<Tick> choose_ticks(double low, double high, int count, const Scale& scale) {
  if (scale.calendar) return date_ticks(low, high, count, *scale.calendar);
  const double step = round_step(high / count - low / count);
  return number_ticks(low, high, scale.is_whole ? std::max(step, 1.0) : step);
}

std::string format_position(double value, const Scale& scale) {
  if (scale.calendar) return scale.calendar->format(std::llround(value));
  return scale.is_whole ? fmt::format("{:.0f}", value) : fmt::format("{:g}", value);
}

}  // namespace cli
