#include "dataset/labelled/conditions.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "chunkwise/creation.hpp"
#include "dataset/coordinates/labels.hpp"
#include "dataset/labelled/axes.hpp"
#include "format/conventions/cf.hpp"
#include "format/conventions/quantities.hpp"

namespace chunkwise::internal {

namespace {

constexpr long double kInfinity = std::numeric_limits<long double>::infinity();
constexpr auto kFields =
    std::to_array<std::string_view>({"year", "season", "month", "day", "dayofyear", "hour"});

/// One value, which is then both ends, or a range, in which an open end is empty.
struct Item {
  std::string_view text;
  std::string_view first;
  std::string_view last;
  bool is_range;
};

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find(separator, start);
    parts.push_back(trimmed(text.substr(start, end - start)));
  }
  return parts;
}

std::vector<Item> items_of(const Condition& condition) {
  // Brackets and a last comma are allowed, so that a list can be pasted from Python.
  std::vector<std::string_view> texts = split(trimmed(condition.values, " ()[]"), ',');
  if (texts.size() > 1 && texts.back().empty()) texts.pop_back();
  std::vector<Item> items;
  for (const std::string_view text : texts) {
    const std::size_t dots = text.find("..");
    if (text.empty() || dots != text.rfind("..")) {
      fail<ValueError>("{}={} is no list of values and ranges, such as 1,5..9", condition.name,
                       condition.values);
    }
    const auto end = [](std::string_view part) { return trimmed(part, " \t'\""); };
    const bool is_range = dots != std::string_view::npos;
    items.push_back(
        {text, end(text.substr(0, dots)), end(text.substr(is_range ? dots + 2 : 0)), is_range});
  }
  return items;
}

/// Marks what each item of a condition selects of one coordinate.
class Search {
 public:
  Search(const DatasetState& dataset, const Condition& condition, const std::string& coordinate,
         bool nearest)
      : dataset_(dataset),
        condition_(condition),
        array_(dataset.decoded(coordinate)),
        nearest_(nearest),
        matches_{coordinate, std::vector<bool>(array_.size())} {}

  Matches among_labels() && {
    if (array_.dtype().is_text()) {
      find_texts();
    } else if (array_.dtype().is_datetime() || counts_dates(cf_text(array_.attrs(), "units"))) {
      find_dates();
    } else {
      find_numbers();
    }
    return std::move(matches_);
  }

  Matches among_fields() && {
    const std::vector<std::int64_t> values =
        field_of(Dates::required(dataset_, matches_.coordinate), condition_.name);
    for (const Item& item : items_of(condition_)) {
      const long double low = item.first.empty() ? -kInfinity : field_value(item.first);
      const long double high = item.last.empty() ? kInfinity : field_value(item.last);
      // November to February goes round the end of the year.
      const bool wraps = low > high && condition_.name != "year";
      const auto holds = [&](std::size_t i) {
        return wraps ? values[i] >= low || values[i] <= high
                     : values[i] >= low && values[i] <= high;
      };
      if (!mark(holds)) fail_empty(item);
    }
    return std::move(matches_);
  }

 private:
  /// Returns whether any element passes the test.
  template <class Test>
  bool mark(Test holds) {
    bool any = false;
    for (std::size_t i = 0; i < matches_.chosen.size(); ++i) {
      if (holds(i)) any = matches_.chosen[i] = true;
    }
    return any;
  }

  /// The element at the least distance. Beyond either end, it must be no further off than its own
  /// neighbour is.
  template <class Offset>
  std::optional<std::size_t> nearest(Offset offset) const {
    std::vector<std::pair<long double, std::size_t>> found;
    for (std::size_t i = 0; i < matches_.chosen.size(); ++i) {
      if (!std::isnan(offset(i))) found.emplace_back(std::abs(offset(i)), i);
    }
    if (found.empty()) return std::nullopt;
    std::ranges::sort(found);
    const long double best = offset(found[0].second);
    const bool is_inside = std::ranges::any_of(
        found, [&](const auto& other) { return offset(other.second) * best <= 0; });
    const bool is_near = found.size() == 1 || 2 * found[0].first <= found[1].first;
    return is_inside || is_near ? std::optional(found[0].second) : std::nullopt;
  }

  void find_texts() {
    std::vector<std::string> labels = array_.to_strings();
    // Classic netCDF has only rows of characters.
    if (array_.dtype() == DType::bytes(1) && array_.ndim() == 2) {
      std::vector<std::string> rows(array_.shape()[0]);
      for (std::size_t i = 0; i < labels.size(); ++i)
        rows[i / (labels.size() / rows.size())] += labels[i];
      labels = std::move(rows);
      matches_.chosen.resize(labels.size());
    }
    const auto find = [&](std::string_view text) {
      return mark([&](std::size_t i) { return trimmed(labels[i]) == text; });
    };
    if (find(condition_.values)) return;
    for (const Item& item : items_of(condition_)) {
      if (!find(item.text) && (item.is_range || !find(item.first))) fail_empty(item);
    }
  }

  void find_dates() {
    const Dates dates = Dates::required(dataset_, matches_.coordinate);
    const std::vector<Nanoseconds>& moments = dates.moments;
    for (const Item& item : items_of(condition_)) {
      const Calendar& calendar = dates.clock.calendar;
      const Nanoseconds begin =
          item.first.empty() ? kNoMoment + 1 : parse_date(item.first, calendar).begin;
      const Nanoseconds end = item.last.empty() ? -kNoMoment : parse_date(item.last, calendar).end;
      if (begin >= end) {
        fail<ValueError>("{}={} ends before it begins; write {}..{}", condition_.name, item.text,
                         item.last, item.first);
      }
      if (mark([&](std::size_t i) { return moments[i] >= begin && moments[i] < end; })) continue;
      const Nanoseconds middle = (begin + end) / 2;
      const auto offset = [&](std::size_t i) {
        return moments[i] == kNoMoment ? NAN : static_cast<long double>(moments[i] - middle);
      };
      const std::optional<std::size_t> best = item.is_range ? std::nullopt : nearest(offset);
      if (!best || !nearest_) fail_empty(item, best ? dates.text_of(moments[*best]) : "");
      matches_.chosen[*best] = true;
    }
  }

  void find_numbers() {
    numbers_ = numbers_of(array_);
    place_ = globe_axis_of(matches_.coordinate, array_);
    const bool wraps =
        place_ == GlobeAxis::Longitude && !cf_text(array_.attrs(), "units").starts_with("rad");
    slack_ = rounding();
    if (wraps) matches_.turns.resize(numbers_.size());
    for (const Item& item : items_of(condition_)) {
      const long double first = item.first.empty() ? -kInfinity : number(item.first);
      const long double last = item.last.empty() ? kInfinity : number(item.last);
      const bool goes_round = wraps && std::isfinite(first) && std::isfinite(last);
      if (goes_round ? mark_longitudes(first, last) : mark([&](std::size_t i) {
            return is_within(numbers_[i], std::min(first, last), std::max(first, last));
          })) {
        continue;
      }
      const auto offset = [&](std::size_t i) {
        return wraps ? std::remainder(numbers_[i] - first, 360.0L) : numbers_[i] - first;
      };
      const std::optional<std::size_t> best = item.is_range ? std::nullopt : nearest(offset);
      if (!best || !nearest_)
        fail_empty(item, best ? number_text(numbers_[*best], array_.dtype()) : "");
      matches_.chosen[*best] = true;
      if (wraps)
        matches_.turns[*best] =
            360 * std::round(static_cast<double>(first - numbers_[*best]) / 360);
    }
  }

  /// From `west` eastwards to `east`.
  bool mark_longitudes(long double west, long double east) {
    if (west > east) (west >= 180 ? west : east) += (west >= 180 ? -360 : 360);
    if (west > east) east += 360 * std::ceil((west - east) / 360);
    const auto is_inside = [&](long double value) {
      return std::isnan(value) || is_within(value, west, east);
    };
    if (std::ranges::all_of(numbers_, is_inside)) {
      return mark([&](std::size_t i) { return !std::isnan(numbers_[i]); });
    }
    // A grid may repeat its first longitude at its end, and the two must not land on one label.
    const long double least = std::ranges::min(numbers_);
    const bool is_grid = dataset_.has_coordinate(matches_.coordinate);
    return mark([&](std::size_t i) {
      if (is_grid && numbers_[i] >= least + 360 - slack_) return false;
      const long double turn = -360 * std::floor((numbers_[i] + slack_ - west) / 360);
      if (!is_within(numbers_[i] + turn, west, east)) return false;
      matches_.turns[i] = static_cast<double>(turn);
      return true;
    });
  }

  [[nodiscard]] bool is_within(long double value, long double low, long double high) const {
    return value >= low - slack_ && value <= high + slack_;
  }

  /// How far a label may lie from what was meant, since most have been float32 at some time.
  [[nodiscard]] long double rounding() const {
    if (!array_.dtype().is_float()) return 0;
    long double largest = 0;
    long double finest = kInfinity;
    auto labels = numbers_;
    std::erase_if(labels, [](long double label) { return !std::isfinite(label); });
    if (array_.ndim() == 1) std::ranges::sort(labels);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      largest = std::max(largest, std::abs(labels[i]));
      const long double step = i == 0 ? 0 : std::abs(labels[i] - labels[i - 1]);
      if (step > 0) finest = std::min(finest, step);
    }
    return std::min(largest * 0x1p-22L, finest / 10);
  }

  /// Degrees may be written as 10W or 5.5°N.
  [[nodiscard]] long double number(std::string_view text) const {
    std::string digits = lowered(text);
    const std::string_view sides = place_ == GlobeAxis::Latitude    ? "ns"
                                   : place_ == GlobeAxis::Longitude ? "ew"
                                                                    : "";
    const std::size_t side =
        digits.starts_with('-') ? std::string_view::npos : sides.find(digits.back());
    if (side != std::string_view::npos) digits.pop_back();
    if (!sides.empty() && digits.ends_with("°"))
      digits.resize(digits.size() - std::string_view("°").size());
    if (digits.starts_with('+') && !digits.starts_with("+-")) digits.erase(0, 1);
    const int sign = side == 1 ? -1 : 1;
    if (const auto whole = parse_number<std::int64_t>(trimmed(digits)))
      return sign * static_cast<long double>(*whole);
    const std::optional<double> value = parse_number<double>(trimmed(digits));
    if (!value || !std::isfinite(*value)) {
      fail<ValueError>(
          "in {}={}, '{}' is no number; write a value, a list or a range, as in 5, 5,10 or "
          "-5..5.5; {}",
          condition_.name, condition_.values, text, range_text());
    }
    // What `info` prints of a float32 must match it, however fine the grid.
    const bool rounds = array_.dtype() == float32 && std::abs(*value) < 1e38;
    return sign * (rounds ? static_cast<float>(*value) : *value);
  }

  [[nodiscard]] long double field_value(std::string_view text) const {
    constexpr auto kSeasons = std::to_array<std::string_view>({"djf", "mam", "jja", "son"});
    if (condition_.name == "season") {
      const auto* found = std::ranges::find(kSeasons, lowered(text));
      if (found == kSeasons.end())
        fail<ValueError>("a season is DJF, MAM, JJA or SON, not '{}'", text);
      return static_cast<long double>(found - kSeasons.begin());
    }
    const std::optional<std::int64_t> value = parse_number<std::int64_t>(text);
    if (!value)
      fail<ValueError>("in {}={}, '{}' is no whole number", condition_.name, condition_.values,
                       text);
    return static_cast<long double>(*value);
  }

  [[nodiscard]] std::string range_text() const {
    const auto range = range_of_coordinate(array_);
    if (!range) return fmt::format("'{}' has no such label", matches_.coordinate);
    const std::string units = cf_text(array_.attrs(), "units");
    return fmt::format("{} runs from {} to {}{}", matches_.coordinate, range->first, range->second,
                       units.empty() || counts_dates(units) ? "" : " " + units);
  }

  [[noreturn]] void fail_empty(const Item& item, const std::string& neighbour = "") const {
    fail<ValueError>("{}={} selects nothing of {}: {}{}", condition_.name, item.text, dataset_.path,
                     range_text(),
                     neighbour.empty() ? "" : fmt::format("; --nearest would take {}", neighbour));
  }

  const DatasetState& dataset_;
  const Condition& condition_;
  Array array_;
  bool nearest_;
  Matches matches_;
  std::vector<long double> numbers_;
  GlobeAxis place_ = GlobeAxis::None;
  long double slack_ = 0;
};

std::string time_of(const DatasetState& dataset) {
  return time_among(dataset, keys_of(dataset.dimensions()));
}

/// Python's `range(extent)[start:stop:step]`.
std::vector<std::int64_t> sliced(const std::vector<std::optional<std::int64_t>>& numbers,
                                 std::int64_t extent) {
  const Slice slice{numbers[0], numbers[1], numbers.size() > 2 ? numbers[2].value_or(1) : 1};
  return arange(extent)[{slice}].to_vector<std::int64_t>();
}

}  // namespace

Condition Condition::parse(std::string_view text) {
  const std::size_t equals = text.find('=');
  Condition condition{std::string(trimmed(text.substr(0, equals))), ""};
  if (equals != std::string_view::npos) condition.values = trimmed(text.substr(equals + 1));
  if (condition.name.empty() || condition.values.empty()) {
    fail<ValueError>("'{}' is not NAME=VALUES, such as lat=-5..5 or level=500,850", text);
  }
  if (condition.values.find('=') != std::string::npos) {
    fail<ValueError>("'{}' has several names; give each its own --sel or --isel", text);
  }
  return condition;
}

bool selects_by(const DatasetState& dataset, const std::string& name) {
  if (dataset.dimensions().contains(name) || dataset.coordinate_names().contains(name)) return true;
  if (dataset.arrays.contains(name)) return dataset.arrays.at(name).ndim() <= 1;
  return std::ranges::count(kFields, name) != 0 && !time_of(dataset).empty();
}

Matches match_labels(const DatasetState& dataset, const Condition& condition, bool nearest) {
  if (dataset.arrays.contains(condition.name)) {
    return Search(dataset, condition, condition.name, nearest).among_labels();
  }
  const bool is_dimension = dataset.dimensions().contains(condition.name);
  const std::string name = is_dimension ? condition.name : time_of(dataset);
  if (!dataset.arrays.contains(name)) {
    fail<ValueError>("the dimension '{}' of {} has no coordinate; --isel selects by position", name,
                     dataset.path);
  }
  return Search(dataset, condition, name, nearest).among_fields();
}

std::vector<std::int64_t> match_positions(const Condition& condition, std::int64_t extent) {
  std::vector<std::int64_t> positions;
  for (const Item& item : items_of(condition)) {
    std::vector<std::optional<std::int64_t>> numbers;
    const std::vector<std::string_view> parts =
        item.is_range ? std::vector{item.first, item.last} : split(item.text, ':');
    for (const std::string_view part : parts) {
      numbers.push_back(parse_number<std::int64_t>(part));
      if ((numbers.back() || part.empty()) && numbers.size() <= 3) continue;
      fail<ValueError>(
          "in {}={}, '{}' is no position such as 0, -1, 0..11 or ::2; --sel selects by label",
          condition.name, condition.values, item.text);
    }
    const std::size_t before = positions.size();
    if (!item.is_range && numbers.size() > 1) {
      std::ranges::copy(sliced(numbers, extent), std::back_inserter(positions));
    } else {
      const auto from_start = [&](std::int64_t position) {
        return position < 0 ? position + extent : position;
      };
      const std::int64_t first = from_start(numbers.front().value_or(0));
      const std::int64_t last = from_start(numbers.back().value_or(-1));
      for (std::int64_t i = first; first >= 0 && i <= last && last < extent; ++i)
        positions.push_back(i);
    }
    if (positions.size() == before) {
      fail<ValueError>("{}={} is empty or out of range: the positions run from 0 to {}",
                       condition.name, item.text, extent - 1);
    }
  }
  return positions;
}

}  // namespace chunkwise::internal
