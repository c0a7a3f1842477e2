#include "dataset/statistics/periods.hpp"

#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

/// `first[i] * factor + second[i]`.
std::vector<std::int64_t> combined(std::vector<std::int64_t> first, std::int64_t factor,
                                   const std::vector<std::int64_t>& second) {
  for (std::size_t i = 0; i < first.size(); ++i) first[i] = first[i] * factor + second[i];
  return first;
}

}  // namespace

Groups Groups::of(const std::vector<std::int64_t>& keys) {
  std::vector<std::int64_t> distinct = keys;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  Groups groups{keys, std::ssize(distinct)};
  for (std::int64_t& key : groups.numbers)
    key = std::ranges::lower_bound(distinct, key) - distinct.begin();
  return groups;
}

std::vector<std::vector<std::size_t>> Groups::members() const {
  std::vector<std::vector<std::size_t>> lists(count);
  for (std::size_t i = 0; i < numbers.size(); ++i) lists[numbers[i]].push_back(i);
  return lists;
}

Groups consecutive_periods(const Dates& dates, const std::string& period) {
  std::vector<std::int64_t> keys = field_of(dates, "year");
  if (period == "month" || period == "season") keys = combined(keys, 12, field_of(dates, "month"));
  if (period == "season") {
    for (std::int64_t& key : keys) key = whole_units(key, 3);
  } else if (period == "day" || period == "hour") {
    const Nanoseconds length = period == "day" ? kDay : kHour;
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = whole_units(dates.moments[i], length);
  } else if (period != "month" && period != "year") {
    fail<ValueError>("--every takes hour, day, month, season or year, not '{}'", period);
  }
  return Groups::of(keys);
}

Groups recurring_periods(const Dates& dates, const std::string& period) {
  if (period == "day")
    return Groups::of(combined(field_of(dates, "month"), 32, field_of(dates, "day")));
  if (period != "hour" && period != "dayofyear" && period != "month" && period != "season") {
    fail<ValueError>("--by takes hour, day, dayofyear, month or season, not '{}'", period);
  }
  return Groups::of(field_of(dates, period));
}

std::vector<Nanoseconds> typical_moments(const Dates& dates, const std::string& period,
                                         const Groups& groups) {
  const Calendar& calendar = dates.clock.calendar;
  Dates firsts{dates.clock, std::vector<Nanoseconds>(groups.count, -kNoMoment)};
  for (std::size_t i = 0; i < groups.numbers.size(); ++i) {
    Nanoseconds& first = firsts.moments[groups.numbers[i]];
    first = std::min(first, dates.moments[i]);
  }
  // By the day on which the last group begins, all have begun.
  const std::int64_t last_day = whole_units(std::ranges::max(firsts.moments), kDay);
  const std::vector<std::int64_t> fields = field_of(firsts, period);
  const auto day_in = [&](std::int64_t year, std::size_t group) -> std::optional<std::int64_t> {
    if (period == "hour") return last_day;
    const Date date = firsts.date_at(group);
    if (period == "day") return calendar.day_number({year, date.month, date.day});
    const std::int64_t day = calendar.month_start(year, 1) + fields[group] - 1;
    return day < calendar.month_start(year, 13) ? std::optional(day) : std::nullopt;
  };
  std::vector<Nanoseconds> moments;
  // A leap day needs a year that has one.
  for (std::int64_t year = calendar.date_of(last_day).year; std::ssize(moments) < groups.count;
       ++year) {
    moments.clear();
    for (std::size_t group = 0; group < fields.size(); ++group) {
      if (period == "month" || period == "season") {
        const std::int64_t month = period == "month" ? fields[group] : 3 * fields[group] + 1;
        moments.push_back(
            Nanoseconds{calendar.month_start(year, month) + calendar.month_start(year, month + 1)} *
            kDay / 2);
      } else if (const std::optional<std::int64_t> day = day_in(year, group)) {
        const Nanoseconds first = firsts.moments[group];
        moments.push_back(first + Nanoseconds{*day - whole_units(first, kDay)} * kDay);
      }
    }
  }
  return moments;
}

}  // namespace chunkwise::internal
