#include "dataset/joining/times.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/json.hpp"
#include "dataset/coordinates/labels.hpp"
#include "format/conventions/cf_time.hpp"

namespace chunkwise::internal {

namespace {

bool is_date(const FilePart& part) { return part.units.find(" since ") != std::string::npos; }

[[noreturn]] void fail_units(const FilePart& a, const FilePart& b) {
  fail<ValueError>("cannot join {}, whose units are '{}', and {}, whose units are '{}'",
                   a.stored->path(), a.units, b.stored->path(), b.units);
}

void check_calendars(const FilePart& a, const FilePart& b) {
  const auto family = [](const FilePart& part) {
    const std::string name = calendar_name(part.calendar);
    return name == "proleptic_gregorian" ? "standard" : name;
  };
  if (family(a) == family(b)) return;
  fail<ValueError>("cannot join {}, in the {} calendar, and {}, in the {} calendar",
                   a.stored->path(), calendar_name(a.calendar), b.stored->path(),
                   calendar_name(b.calendar));
}

std::optional<TimeUnits> time_units_of(const FilePart& part) {
  try {
    return parse_time_units(part.units, calendar_name(part.calendar));
  } catch (const ValueError& error) {
    fail<ValueError>("cannot bring {} to the units of the other files: {}", part.stored->path(),
                     error.what());
  }
}

std::vector<TimeUnits> comparable_units(const FileParts& parts) {
  const FilePart& first = parts.front();
  std::vector<TimeUnits> all;
  for (const FilePart& part : parts) {
    check_calendars(first, part);
    const std::optional<TimeUnits> units = time_units_of(part);
    if (!units && all.empty()) {
      fail_units(first, *std::ranges::find_if(parts, [&](const FilePart& other) {
                   return other.units != first.units || &other == &parts.back();
                 }));
    }
    if (!units || (!all.empty() && units->since.empty() != all.front().since.empty())) {
      fail_units(first, part);
    }
    all.push_back(*units);
  }
  return all;
}

/// `values * factor + shift`.
NodePtr rescaled(const NodePtr& values, Nanoseconds factor, Nanoseconds shift) {
  const auto linear = [](const NodePtr& x, auto a, auto b) {
    return call("add", {call("multiply", {x, a}), b});
  };
  const NodePtr as_floats =
      linear(cast(values, float64), static_cast<double>(factor), static_cast<double>(shift));
  if (values->dtype().is_float()) return as_floats;
  const NodePtr counts = cast(values, int64);
  // xarray stores NaT as it is in times that it encodes as int64.
  const NodePtr is_absent = call("equal", {counts, kNotATime});
  const NodePtr fits = call("less", {call("abs", {as_floats}), 0x1.fffffp62});
  // A product that wraps round comes back with the sum.
  const NodePtr exact =
      linear(counts, static_cast<std::int64_t>(factor), static_cast<std::int64_t>(shift));
  return require(call("logical_or", {is_absent, fits}), select(is_absent, counts, exact),
                 "the joined times do not fit 64 bits in the unit that all files have in common");
}

bool was_stored_whole(const Array& decoded) {
  const Contents& contents = ArrayState::of(decoded).contents();
  const std::optional<CfDecoding> decoding = contents.decoding();
  return decoded.dtype().is_integer() || (contents.blocks()->dtype().is_integer() && decoding &&
                                          !decoding->scale && !decoding->offset);
}

/// `values` with the labels of `part`. Integers state that NaT is missing.
Array with_values(const Array& part, const NodePtr& values) {
  const Attrs own = typed_attrs(part);
  Json attrs = parse_json(own.json);
  attrs.erase("_FillValue");
  if (values->dtype().is_integer()) attrs["_FillValue"] = kNotATime;
  return make_array(values, part.dims(), own.replaced_by({dump_json(attrs)}));
}

/// What one part of a coordinate covers.
struct Extent {
  std::size_t part;
  long double least;
  long double greatest;
};

}  // namespace

bool have_same_units(const FileParts& parts) {
  const auto stated =
      std::ranges::find_if(parts, [](const FilePart& p) { return !p.units.empty(); });
  return stated == parts.end() || std::ranges::all_of(parts, [&](const FilePart& part) {
           if (!is_date(*stated)) return part.units.empty() || part.units == stated->units;
           return part.units == stated->units &&
                  calendar_name(part.calendar) == calendar_name(stated->calendar);
         });
}

std::vector<Array> in_common_type(const FileParts& parts, std::vector<Array> decoded,
                                  const std::string& units) {
  const auto is_float = [](const Array& part) { return part.dtype().is_float(); };
  const bool is_fine = counts_fine_steps(units);
  if (!(is_fine || is_date(parts.front())) || std::ranges::none_of(decoded, is_float))
    return decoded;
  const auto is_wide = [](const FilePart& part) {
    return part.stored->blocks()->dtype().itemsize() == 8;
  };
  const bool may_round = !have_same_units(parts) || std::ranges::any_of(parts, is_wide);
  const bool stays_whole = is_fine && may_round && std::ranges::all_of(decoded, was_stored_whole);
  for (Array& part : decoded) {
    if (stays_whole && is_float(part)) {
      const Contents& contents = ArrayState::of(part).contents();
      part = with_values(part, decoded_as(load(contents.blocks()), contents.decoding(), int64));
    } else if (!stays_whole && part.dtype() == int64) {
      const NodePtr counts = node_of(part);
      part = with_values(part, select(call("equal", {counts, kNotATime}),
                                      std::numeric_limits<double>::quiet_NaN(), counts));
    }
  }
  return decoded;
}

std::vector<Array> in_common_units(const FileParts& parts, std::vector<Array> decoded) {
  const std::vector<TimeUnits> units = comparable_units(parts);
  TimeUnits common = units.front();
  for (const TimeUnits& own : units) {
    common.step = common_time_step(common.step, own.step);
    common.step = common_time_step(common.step, own.epoch - common.epoch);
  }
  const std::string text =
      common.step == units.front().step ? parts.front().units : time_units_text(common);
  decoded = in_common_type(parts, std::move(decoded), text);
  std::vector<Array> arrays;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Nanoseconds factor = units[i].step / common.step;
    const Nanoseconds shift = (units[i].epoch - common.epoch) / common.step;
    Json attrs = parse_json(decoded[i].attrs());
    NodePtr values = node_of(decoded[i]);
    if (factor != 1 || shift != 0) values = rescaled(values, factor, shift);
    for (const char* key : {"valid_min", "valid_max", "valid_range", "actual_range", "calendar"}) {
      attrs.erase(key);
    }
    if (attrs.contains("units")) {
      attrs["units"] = text;
      if (!parts.front().calendar.empty()) attrs["calendar"] = parts.front().calendar;
    }
    arrays.push_back(make_array(values, decoded[i].dims(),
                                typed_attrs(decoded[i]).replaced_by({dump_json(attrs)})));
  }
  return arrays;
}

std::vector<std::size_t> order_of(const FileParts& coordinate, const JoinOptions& options) {
  const Array joined = join_parts(coordinate, {options.dimension, Unpack::Always, options.missing});
  if (joined.dtype().is_text()) return {};
  const std::vector<long double> numbers = numbers_of(joined);
  const auto path = [&](std::size_t part) { return coordinate[part].stored->path(); };
  std::vector<Extent> extents;
  std::vector<std::size_t> empty;
  bool rises = false;
  bool falls = false;
  auto next = numbers.begin();
  for (std::size_t part = 0; part < coordinate.size(); ++part) {
    const std::span<const long double> own(next,
                                           product(coordinate[part].stored->blocks()->shape()));
    next += std::ssize(own);
    if (own.empty()) {
      empty.push_back(part);
      continue;
    }
    if (std::ranges::any_of(own, [](long double x) { return std::isnan(x); })) {
      fail<ValueError>("{} has missing values, so the files cannot be put in order", path(part));
    }
    rises = rises || own.front() < own.back();
    falls = falls || own.front() > own.back();
    extents.push_back({part, std::ranges::min(own), std::ranges::max(own)});
  }
  std::ranges::stable_sort(extents, {}, &Extent::least);
  // One moment, given as a float in two units, may come out a few roundings apart.
  const bool rounded = joined.dtype().is_float() && !have_same_units(coordinate);
  for (std::size_t i = 1; i < extents.size(); ++i) {
    const long double slack = rounded ? std::abs(extents[i].least) * 0x1p-50L : 0;
    if (extents[i].least - extents[i - 1].greatest > slack) continue;
    fail<ValueError>("{} and {} overlap; each value of '{}' may lie in one file only",
                     path(extents[i - 1].part), path(extents[i].part), options.dimension);
  }
  if (falls && !rises) std::ranges::reverse(extents);
  std::vector<std::size_t> order;
  for (const Extent& extent : extents) order.push_back(extent.part);
  order.insert(order.end(), empty.begin(), empty.end());
  return order;
}

}  // namespace chunkwise::internal
