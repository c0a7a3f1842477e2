// Finds where two datasets differ.

#include <fmt/format.h>

#include <cmath>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/reductions.hpp"
#include "dataset/labelled/axes.hpp"
#include "format/conventions/grid_mapping.hpp"
#include "format/conventions/quantities.hpp"
#include "lang/aligning.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

std::string axes_text(const Array& array) {
  std::vector<std::string> axes = array.dims();
  axes.resize(array.ndim());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    axes[axis] += fmt::format("{}{}", axes[axis].empty() ? "" : ": ", array.shape()[axis]);
  }
  return fmt::format("({})", fmt::join(axes, ", "));
}

/// Such as "time=3, lat=0", as `--isel` would take each.
std::string position_text(const Array& array, std::int64_t number) {
  std::vector<std::string> axes = array.dims();
  axes.resize(array.ndim());
  for (std::size_t axis = axes.size(); axis-- > 0; number /= array.shape()[axis]) {
    axes[axis] += fmt::format("{}{}", axes[axis].empty() ? "" : "=", number % array.shape()[axis]);
  }
  return fmt::format("[{}]", fmt::join(axes, ", "));
}

std::string count_text(const Array& array, std::int64_t count, std::int64_t first) {
  return fmt::format("{} of {} values differ, first at {}", count, array.size(),
                     position_text(array, first));
}

bool holds_dates(const Array& array) {
  return array.dtype().is_datetime() || counts_dates(cf_text(array.attrs(), "units"));
}

bool count_alike(const Array& a, const Array& b) {
  return a.dtype().is_datetime() == b.dtype().is_datetime() &&
         cf_text(a.attrs(), "units") == cf_text(b.attrs(), "units") &&
         calendar_name(cf_text(a.attrs(), "calendar")) ==
             calendar_name(cf_text(b.attrs(), "calendar"));
}

/// Of two arrays of dates that count in different ways. Empty if they are the same.
std::string date_difference(const Array& a, const Array& b) {
  const Dates ours = Dates::of(a).value();
  const Dates theirs = Dates::of(b).value();
  const auto family = [](const Dates& dates) {
    const std::string_view name = dates.clock.calendar.name();
    return name == "proleptic_gregorian" ? "standard" : name;
  };
  if (family(ours) != family(theirs))
    return fmt::format("the calendars are {} and {}", family(ours), family(theirs));
  std::int64_t count = 0;
  std::int64_t first = 0;
  for (std::int64_t i = a.size(); i-- > 0;) {
    const Nanoseconds apart = ours.moments[i] - theirs.moments[i];
    // A float that counts days holds no finer time than that.
    if (apart > -1000 && apart < 1000) continue;
    ++count;
    first = i;
  }
  return count == 0 ? "" : count_text(a, count, first);
}

/// The lazy figures of one pair of arrays.
struct Tally {
  std::string name;
  Array array;
  /// How many values differ, the first of them, the greatest distance, and how many only one has.
  std::vector<Array> figures;
};

Tally tally(const std::string& name, const Array& first, const Array& second,
            const Tolerance& tolerance) {
  const Array a = make_array(node_of(first));
  const Array b = make_array(node_of(second));
  const Array a_is_missing = a != a;  // NOLINT(misc-redundant-expression)
  const Array b_is_missing = b != b;  // NOLINT(misc-redundant-expression)
  Array is_same = logical_or(a == b, logical_and(a_is_missing, b_is_missing));
  std::vector<Array> sizes;
  if (a.dtype().is_number()) {
    const DType wide = promote_types(promote_types(a.dtype(), b.dtype()), float64);
    const Array distance = abs(a.astype(wide) - b.astype(wide));
    if (tolerance.relative > 0 || tolerance.absolute > 0) {
      const Array limit = tolerance.absolute + tolerance.relative * abs(b.astype(wide));
      is_same = logical_or(is_same, logical_and(distance <= limit, isfinite(b)));
    }
    sizes = {nanmax(where(is_same, 0.0, distance), {.initial = 0}),
             count_nonzero(a_is_missing != b_is_missing)};
  }
  Tally result{name, first, {count_nonzero(logical_not(is_same)), argmin(is_same)}};
  result.figures.insert(result.figures.end(), sizes.begin(), sizes.end());
  return result;
}

class Comparison {
 public:
  explicit Comparison(const Tolerance& tolerance) : tolerance_(tolerance) {}

  void add(const DatasetState& a, const DatasetState& b,
           const std::string& prefix) {  // NOLINT(misc-no-recursion)
    const auto [ours, theirs] = lone_pair(a, b);
    if (!ours.empty()) add_pair(a, ours, b, theirs, prefix + ours, false);
    const std::set<std::string> labels = a.coordinate_names();
    for (const auto& [name, array] : a.arrays) {
      if (name == ours || name == theirs) continue;
      if (b.arrays.contains(name)) {
        add_pair(a, name, b, name, prefix + name, labels.contains(name));
      } else if (ours.empty()) {
        add_absent(prefix + name, a);
      }
    }
    // A bare array has the coordinates that its format allows, so only shared ones count.
    if (!ours.empty()) return;
    for (const auto& entry : b.arrays) {
      if (!a.arrays.contains(entry.first)) add_absent(prefix + entry.first, b);
    }
    if (a.tree.empty() || b.tree.empty()) return;
    for (const std::string& name : a.groups) {
      if (std::ranges::count(b.groups, name) == 0) {
        add_absent(prefix + name, a);
      } else {
        add(inner(a, name), inner(b, name), prefix + name + '/');
      }
    }
    for (const std::string& name : b.groups) {
      if (std::ranges::count(a.groups, name) == 0) add_absent(prefix + name, b);
    }
  }

  std::vector<std::string> finish() && {
    std::vector<Array> lazy;
    for (const Tally& one : tallies_)
      lazy.insert(lazy.end(), one.figures.begin(), one.figures.end());
    const std::vector<Array> computed = compute(lazy);
    std::size_t next = 0;
    for (const Tally& one : tallies_) {
      const std::span figures(&computed[next], one.figures.size());
      next += figures.size();
      const auto count = figures[0].item<std::int64_t>();
      if (count == 0) continue;
      std::string text = count_text(one.array, count, figures[1].item<std::int64_t>());
      if (figures.size() > 2) {
        const auto unmatched = figures[3].item<std::int64_t>();
        if (unmatched < count)
          text += fmt::format(", by at most {:.6g}", figures[2].item<double>());
        if (unmatched > 0) text += fmt::format("; {} are missing on one side", unmatched);
      }
      report(one.name, text);
    }
    std::ranges::sort(found_);
    return std::move(found_);
  }

 private:
  /// If either was given as an array, that and its counterpart, whatever their names.
  static std::pair<std::string, std::string> lone_pair(const DatasetState& a,
                                                       const DatasetState& b) {
    if (!a.is_bare && !b.is_bare) return {};
    const auto counterpart = [](const DatasetState& dataset, const DatasetState& other) {
      if (!dataset.lone.empty()) return dataset.lone;
      if (dataset.arrays.contains(other.lone)) return other.lone;
      const std::vector<std::string> variables = DatasetState(dataset).handle().variables();
      if (variables.size() == 1) return variables.front();
      fail<ValueError>("{} is one array; name the one of {} to compare it with: {}", other.path,
                       dataset.path, listed(variables));
    };
    return {counterpart(a, b), counterpart(b, a)};
  }

  static DatasetState inner(const DatasetState& dataset, const std::string& name) {
    std::vector<Group> scope = dataset.tree;
    scope.insert(scope.begin(), scope.front().group(name));
    return dataset_of_group(scope, {});
  }

  /// Decoded, and if it is the bounds of dates, with their units.
  static Array with_meaning(const DatasetState& dataset, const std::string& name) {
    const Array array = dataset.decoded(name);
    if (array.ndim() == 0 || array.ndim() > 2) return array;
    for (const auto& [other, coordinate] : dataset.arrays) {
      if (coordinate.ndim() + 1 == array.ndim() && holds_dates(coordinate) &&
          dataset.bounds_of(other) == name) {
        return bounds_with_units(dataset, other);
      }
    }
    return array;
  }

  void add_pair(const DatasetState& a, const std::string& ours, const DatasetState& b,
                const std::string& theirs, const std::string& name, bool is_label) {
    const Array x = with_meaning(a, ours);
    Array y = with_meaning(b, theirs);
    if (describes_projection(x.attrs()) && describes_projection(y.attrs())) {
      const std::string attribute = projection_difference(x.attrs(), y.attrs());
      if (!attribute.empty())
        report(name, fmt::format("the grid mappings differ in '{}'", attribute));
      // The value of a mapping's own variable means nothing, but a field may describe one too.
      if (x.size() <= 1 && y.size() <= 1) return;
    }
    if (x.ndim() == y.ndim() && x.dims() != y.dims()) y = arranged_as(y, x.dims()).value_or(y);
    if (x.shape() != y.shape())
      return report(name, fmt::format("the axes are {} and {}", axes_text(x), axes_text(y)));
    if (holds_dates(x) && holds_dates(y) && !count_alike(x, y))
      return report(name, date_difference(x, y));
    const std::string our_units = cf_text(x.attrs(), "units");
    const std::string their_units = cf_text(y.attrs(), "units");
    if (!our_units.empty() && !their_units.empty() && our_units != their_units) {
      report(name, fmt::format("the units are '{}' and '{}'", our_units, their_units));
    }
    const auto family = [](DType dtype) {
      return std::tuple(dtype.is_number(), dtype.is_text(), dtype.is_datetime());
    };
    if (family(x.dtype()) != family(y.dtype())) {
      return report(name,
                    fmt::format("the dtypes are {} and {}", x.dtype().name(), y.dtype().name()));
    }
    if (x.size() == 0) return;
    if (x.dtype().is_text() && x.dtype().kind() != y.dtype().kind()) {
      return tallies_.push_back(tally(name, x.astype(string_), y.astype(string_), {}));
    }
    add_beyond_floats(name, a.arrays.at(ours), b.arrays.at(theirs), x, y);
    tallies_.push_back(tally(name, x, y,
                             holds_dates(x) ? Tolerance()
                             : is_label     ? rounding_of(x, y)
                                            : tolerance_));
  }

  /// Integers with a marker for missing ones decode to floats, in which large neighbours are one.
  void add_beyond_floats(const std::string& name, const Array& stored_x, const Array& stored_y,
                         const Array& x, const Array& y) {
    const auto is_wide = [](const Array& stored) {
      return stored.dtype().is_integer() && stored.dtype().itemsize() == 8;
    };
    if (!is_wide(stored_x) || !is_wide(stored_y) || stored_x.dims() != stored_y.dims()) return;
    if (!x.dtype().is_float() && !y.dtype().is_float()) return;
    const Array is_unpacked =
        logical_and(x == stored_x.astype(float64), y == stored_y.astype(float64));
    const Array seems_same = logical_and(is_unpacked, x == y);
    tallies_.push_back(
        tally(name, where(seems_same, stored_x, 0), where(seems_same, stored_y, 0), tolerance_));
  }

  /// A tolerance in kelvins says nothing of latitudes. Those may differ only as float32 rounds
  /// them, and only if there is a tolerance or one of them is of that type.
  [[nodiscard]] Tolerance rounding_of(const Array& x, const Array& y) const {
    const bool is_exact =
        tolerance_.relative == 0 && tolerance_.absolute == 0 && x.dtype() == y.dtype();
    if (is_exact || !x.dtype().is_float() || !y.dtype().is_float()) return {};
    // A longitude near 0 may have been near 360.
    return {0x1p-22, 0x1p-22 * std::min(360.0, nanmax(abs(y), {.initial = 0}).item<double>())};
  }

  void add_absent(const std::string& name, const DatasetState& owner) {
    report(name, "only in " + owner.path);
  }

  void report(const std::string& name, const std::string& text) {
    if (!text.empty()) found_.push_back(name + ": " + text);
  }

  Tolerance tolerance_;
  std::vector<Tally> tallies_;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::string> differences(const Dataset& a, const Dataset& b,
                                     const Tolerance& tolerance) {
  if (!(tolerance.relative >= 0 && tolerance.absolute >= 0))
    throw ValueError("a tolerance cannot be negative");
  Comparison comparison(tolerance);
  comparison.add(DatasetState::of(a), DatasetState::of(b), "");
  return std::move(comparison).finish();
}

}  // namespace chunkwise
