#include "ticks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "chunkwise/scalar.hpp"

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

cw::Scalar date_in(Unit unit, double seconds) {
  return cw::Scalar(std::llround(seconds))
      .cast(cw::DType::datetime(Unit::Second))
      .cast(cw::DType::datetime(unit));
}

std::string format_date(const cw::Scalar& date) {
  std::string text = date.to_string();
  std::ranges::replace(text, 'T', ' ');
  return text;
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

std::vector<Tick> date_ticks(double low, double high, int count) {
  const auto [unit, step] = date_step((high - low) / count);
  // Labels with a time of day are twice as long.
  if (unit > Unit::Day && count > 4) return date_ticks(low, high, 4);
  const std::int64_t origin = unit == Unit::Year ? 1970 : 0;
  std::vector<Tick> ticks;
  const std::int64_t first = date_in(unit, low).as<std::int64_t>() + origin;
  for (std::int64_t n = first - first % step - origin;; n += step) {
    const cw::Scalar date = cw::Scalar(n).cast(cw::DType::datetime(unit));
    const auto seconds =
        static_cast<double>(date.cast(cw::DType::datetime(Unit::Second)).as<std::int64_t>());
    if (seconds > high) return ticks;
    if (seconds >= low) ticks.push_back({seconds, format_date(date)});
  }
}

}  // namespace

std::vector<Tick> choose_ticks(double low, double high, int count, Scale scale) {
  if (scale == Scale::Dates) return date_ticks(low, high, count);
  const double step = round_step(high / count - low / count);
  return number_ticks(low, high, scale == Scale::Whole ? std::max(step, 1.0) : step);
}

std::string format_position(double value, Scale scale) {
  if (scale == Scale::Whole) return fmt::format("{:.0f}", value);
  if (scale == Scale::Real) return fmt::format("{:g}", value);
  const bool is_midnight = std::fmod(std::round(value), kDay) == 0;
  return format_date(date_in(is_midnight ? Unit::Day : Unit::Second, value));
}

}  // namespace cli
