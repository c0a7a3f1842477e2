#include "lang/dates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "codec/json.hpp"
#include "format/conventions/cf_time.hpp"
#include "format/conventions/dates.hpp"

namespace chunkwise::internal {

namespace {

/// How far a float may lie from the count of `moment` and mean it, as in `Clock::moment_at`.
long double drift_at(const Clock& clock, Nanoseconds moment) {
  return moment % kSecond == 0 && clock.units.step >= kSecond ? Clock::kDrift : 0;
}

/// The least value of `dtype` that does not lie before `moment`, up to the rounding of a float.
Scalar threshold(const Clock& clock, Nanoseconds moment, DType dtype) {
  const long double count = clock.count_at(moment);
  if (dtype.is_float()) return static_cast<double>(count - drift_at(clock, moment));
  return static_cast<std::int64_t>(
      std::clamp<long double>(std::ceil(count), -INT64_MAX, INT64_MAX));
}

}  // namespace

Array dates_as_numbers(const Array& array) {
  if (!array.dtype().is_datetime()) return array;
  constexpr std::array kUnits{"seconds", "milliseconds", "microseconds", "nanoseconds"};
  const TimeUnit unit =
      std::clamp(array.dtype().time_unit(), TimeUnit::Second, TimeUnit::Nanosecond);
  Json attrs = parse_json(array.attrs());
  attrs["units"] =
      fmt::format("{} since 1970-01-01",
                  kUnits.at(static_cast<int>(unit) - static_cast<int>(TimeUnit::Second)));
  attrs["calendar"] = "proleptic_gregorian";
  return make_array(node_of(array.astype(DType::datetime(unit)).astype(int64)), array.dims(),
                    {dump_json(attrs)});
}

std::optional<Array> compare_with_date(std::string_view symbol,
                                       std::span<const Argument> operands) {
  constexpr auto kComparisons = std::to_array<std::string_view>({"<", "<=", "==", "!=", ">=", ">"});
  if (operands.size() != 2 || std::ranges::count(kComparisons, symbol) == 0) return std::nullopt;
  const bool is_mirrored = operands[0].as<Array>() == nullptr;
  const Array* given = operands[is_mirrored ? 1 : 0].as<Array>();
  const Argument& date = operands[is_mirrored ? 0 : 1];
  if (given == nullptr) return std::nullopt;
  const Scalar* instant = date.as<Scalar>();
  const bool is_instant = instant != nullptr && instant->dtype().is_datetime();
  if (is_instant ? !given->dtype().is_real() : date.as<std::string>() == nullptr)
    return std::nullopt;
  const Array times = dates_as_numbers(*given);
  const std::optional<Clock> clock =
      times.dtype().is_real() ? Clock::of(times.attrs()) : std::nullopt;
  if (!clock) return std::nullopt;

  const Span span = parse_date(is_instant ? instant->to_string() : date.text(), clock->calendar);
  const DType dtype = times.dtype();
  const Scalar begin = threshold(*clock, span.begin, dtype);
  const Array is_known = dtype == int64 ? times != kNotATime : logical_not(isnan(times));
  const Array before = logical_and(is_known, times < begin);
  const Array after =
      is_instant && dtype.is_float()
          ? times > static_cast<double>(clock->count_at(span.begin) + drift_at(*clock, span.begin))
          : times >= threshold(*clock, is_instant ? span.begin + 1 : span.end, dtype);
  if (symbol == "==" || symbol == "!=") {
    const Array within = logical_and(is_known, logical_not(logical_or(before, after)));
    return symbol == "==" ? within : logical_not(within);
  }
  const bool asks_earlier = symbol.starts_with('<') != is_mirrored;
  if (symbol.size() == 1) return asks_earlier ? before : after;
  return logical_and(is_known, logical_not(asks_earlier ? after : before));
}

}  // namespace chunkwise::internal
