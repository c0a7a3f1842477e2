#include "chunkwise/calendar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

#include "base/fail.hpp"
#include "format/conventions/cf_time.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// In the order of Calendar::Rule.
constexpr auto kNames = std::to_array<std::string_view>(
    {"standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"});
constexpr std::array kYearLengths{365.2425, 365.2425, 365.25, 365.0, 366.0, 360.0};

/// The number of 1582-10-15, on which the standard calendar turns from Julian to Gregorian.
constexpr std::int64_t kReform = 578101;

/// How many of 0, n, 2n and so on lie before `year`; negative for a negative year.
std::int64_t multiples_before(std::int64_t year, std::int64_t n) {
  return year > 0 ? (year + n - 1) / n : year / n;
}

std::array<std::int64_t, 12> month_lengths(std::int64_t year_length) {
  std::array<std::int64_t, 12> days{31, year_length - 337, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (year_length == 360) days.fill(30);
  return days;
}

}  // namespace

Calendar::Calendar(std::string_view name) {
  const std::string usual = calendar_name(name);
  const auto* found = std::ranges::find(kNames, usual);
  if (found == kNames.end()) fail<ValueError>("the calendar '{}' is unknown", usual);
  rule_ = static_cast<Rule>(found - kNames.begin());
}

std::string_view Calendar::name() const { return kNames.at(static_cast<std::size_t>(rule_)); }

double Calendar::year_length() const { return kYearLengths.at(static_cast<std::size_t>(rule_)); }

bool Calendar::lacks_year_zero() const { return rule_ == Rule::Standard || rule_ == Rule::Julian; }

/// The year is counted astronomically, and the rule is one that holds for all years.
std::int64_t Calendar::days_before(std::int64_t year, Rule rule) {
  if (rule == Rule::Days360) return 360 * year;
  if (rule == Rule::NoLeap) return 365 * year;
  if (rule == Rule::AllLeap) return 366 * year;
  const std::int64_t days = 365 * year + multiples_before(year, 4);
  // The Julian year 0 began two days before the Gregorian one.
  if (rule == Rule::Julian) return days - 2;
  return days - multiples_before(year, 100) + multiples_before(year, 400);
}

std::optional<std::int64_t> Calendar::day_number(Date date) const {
  auto [year, month, day] = date;
  if (lacks_year_zero()) {
    if (year == 0) return std::nullopt;
    if (year < 0) ++year;
  }
  Rule rule = rule_;
  if (rule == Rule::Standard) {
    const bool reformed = std::tuple(year, month, day) >= std::tuple(1582, 10, 15);
    if (!reformed && std::tuple(year, month, day) > std::tuple(1582, 10, 4)) return std::nullopt;
    rule = reformed ? Rule::Gregorian : Rule::Julian;
  }
  const std::int64_t start = days_before(year, rule);
  const auto months = month_lengths(days_before(year + 1, rule) - start);
  if (month < 1 || month > 12 || day < 1 || day > months.at(month - 1)) return std::nullopt;
  return std::accumulate(months.begin(), months.begin() + month - 1, start + day - 1);
}

Date Calendar::date_of(std::int64_t day_number) const {
  Rule rule = rule_;
  if (rule == Rule::Standard) rule = day_number >= kReform ? Rule::Gregorian : Rule::Julian;
  const double mean_year = kYearLengths.at(static_cast<std::size_t>(rule));
  std::int64_t year = std::llround(static_cast<double>(day_number) / mean_year) + 1;
  while (days_before(year, rule) > day_number) --year;
  const std::int64_t start = days_before(year, rule);
  const auto months = month_lengths(days_before(year + 1, rule) - start);
  std::int64_t day = day_number - start;
  int month = 0;
  for (; day >= months.at(month); ++month) day -= months.at(month);
  return {lacks_year_zero() && year <= 0 ? year - 1 : year, month + 1, static_cast<int>(day) + 1};
}

std::int64_t Calendar::month_start(std::int64_t year, std::int64_t month) const {
  std::int64_t reached = year + (month - 1) / 12;
  if (lacks_year_zero() && year <= 0 && reached >= 0) ++reached;
  return day_number({reached, static_cast<int>((month - 1) % 12) + 1, 1}).value();
}

std::string Calendar::format(std::int64_t seconds) const {
  constexpr std::int64_t kSecondsInDay = 86400;
  const std::int64_t time = (seconds % kSecondsInDay + kSecondsInDay) % kSecondsInDay;
  const Date date = date_of((seconds - time) / kSecondsInDay);
  std::string text = fmt::format("{}{:04}-{:02}-{:02}", date.year < 0 ? "-" : "",
                                 std::abs(date.year), date.month, date.day);
  if (time != 0) text += fmt::format(" {:02}:{:02}", time / 3600, time / 60 % 60);
  if (time % 60 != 0) text += fmt::format(":{:02}", time % 60);
  return text;
}

}  // namespace chunkwise
