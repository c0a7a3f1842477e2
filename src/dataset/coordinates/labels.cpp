#include "dataset/coordinates/labels.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "chunkwise/error.hpp"
#include "format/conventions/cf.hpp"
#include "format/conventions/cf_time.hpp"

namespace chunkwise::internal {

namespace {

/// Those of a plain number if the units are not of a time, or of one with no fixed step.
TimeUnits time_units_in(const std::string& attrs) {
  try {
    return parse_time_units(cf_text(attrs, "units"), calendar_name(cf_text(attrs, "calendar")))
        .value_or(TimeUnits());
  } catch (const ValueError&) {
    return {};
  }
}

}  // namespace

std::vector<long double> numbers_of(const Array& array) {
  const NodePtr node = node_of(array);
  if (node->dtype().is_float()) {
    const std::vector<double> values = evaluate_as<double>(node);
    return {values.begin(), values.end()};
  }
  std::vector<long double> numbers;
  for (const std::int64_t count : evaluate_as<std::int64_t>(node)) {
    numbers.push_back(count == kNotATime ? std::numeric_limits<long double>::quiet_NaN()
                                         : static_cast<long double>(count));
  }
  return numbers;
}

std::optional<Labels> Labels::of(const Array& coordinate) {
  if (coordinate.ndim() != 1) return std::nullopt;
  Labels labels;
  const DType dtype = coordinate.dtype();
  if (dtype.is_text()) {
    for (const std::string& text : coordinate.to_strings()) {
      labels.values_.push_back(static_cast<long double>(std::hash<std::string>()(text)));
    }
    return labels;
  }
  if (!dtype.is_real()) return std::nullopt;
  labels.values_ = numbers_of(coordinate);
  const TimeUnits units = time_units_in(coordinate.attrs());
  const long double rounding = dtype.itemsize() <= 4 ? 0x1p-23L : 0x1p-48L;
  for (long double& value : labels.values_) {
    value *= static_cast<long double>(units.step);
    if (dtype.is_float() && std::isfinite(value)) {
      labels.slack_ = std::max(labels.slack_, std::abs(value) * rounding);
    }
    value += static_cast<long double>(units.epoch);
    // So that they sort, and equal each other.
    if (std::isnan(value)) value = std::numeric_limits<long double>::infinity();
  }
  return labels;
}

Labels Labels::at(const IndexList& indices) const {
  Labels chosen;
  chosen.slack_ = slack_;
  for (const Run& run : indices.runs()) {
    for (std::int64_t i = 0; i < run.count; ++i) chosen.values_.push_back(values_[run.at(i)]);
  }
  return chosen;
}

bool Labels::equals(const Labels& other) const {
  const long double slack = std::max(slack_, other.slack_);
  return std::ranges::equal(values_, other.values_, [&](long double a, long double b) {
    return a == b || std::abs(a - b) <= slack;
  });
}

bool Labels::equals_in_any_order(const Labels& other) const {
  Labels ours = *this;
  Labels theirs = other;
  std::ranges::sort(ours.values_);
  std::ranges::sort(theirs.values_);
  return ours.equals(theirs);
}

}  // namespace chunkwise::internal
