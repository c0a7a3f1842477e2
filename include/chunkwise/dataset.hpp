#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "chunkwise/calendar.hpp"
#include "chunkwise/expr.hpp"
#include "chunkwise/storage.hpp"

// Arrays with their coordinates, as the CF conventions have them. The manual's page on the command
// line tells the rules, since each option here is a flag there.

#pragma GCC visibility push(default)
namespace chunkwise {

namespace internal {
struct DatasetState;
}  // namespace internal

struct DatasetOptions {
  /// These come with their coordinates, and nothing else is opened. By default, all.
  std::vector<std::string> variables{};
  /// The dimension along which several sources are joined. By default, that of time.
  std::string concat{};
  /// As in OpenOptions.
  std::string missing = "auto";
};

/// A part of a dataset. Every dimension stays, also one of which a single position is left.
struct Subset {
  /// Such as "time=2001-03..2001-08", "lat=-5..5" or "level=500,850".
  std::vector<std::string> labels{};
  /// Such as "time=0", "time=0..11" or "lat=::-1". They count in what the labels leave.
  std::vector<std::string> positions{};
  /// Whether a single label means the one nearest to it.
  bool nearest = false;

  [[nodiscard]] bool empty() const { return labels.empty() && positions.empty(); }
};

/// What a save adds to the attributes.
struct Annotations {
  /// "units=K" for every variable, "t:units=K" for one, ":title=Run 3" for the dataset. An empty
  /// value removes the attribute.
  std::vector<std::string> attrs{};
  /// The words of the command for a line of `history`. URLs among them lose their secrets.
  std::vector<std::string> command{};
};

struct StatisticOptions;
struct OpenedArray;

/// The arrays of one group with their coordinates. Immutable, lazy and cheap to copy.
class Dataset {
 public:
  /// Each source is a group, an array, which brings its coordinates, or a pattern for several.
  /// Throws KeyError, listing the variables, for an unknown one.
  static Dataset open(const std::vector<std::string>& sources, const DatasetOptions& options = {});

  /// All arrays, and those that are no coordinates or were asked for. Both are sorted.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::vector<std::string> variables() const;
  /// The JSON text of an object.
  [[nodiscard]] std::string attrs() const;
  /// Throws KeyError, listing the names, for an unknown one.
  [[nodiscard]] Array array(const std::string& name, bool decode = true) const;
  /// The same, for `expr_with_attrs` and the functions below it.
  [[nodiscard]] OpenedArray operand(const std::string& name, bool decode = true) const;
  /// Where each position along a dimension lay before any selection.
  [[nodiscard]] Array positions(const std::string& dimension) const;
  /// Sentences on what has been left out or assumed so far.
  [[nodiscard]] std::vector<std::string> notes() const;

  // These read coordinates at once, and values only when the result is evaluated. They throw
  // ValueError for an unknown name, listing the known ones, and for labels that select nothing.

  [[nodiscard]] Dataset select(const Subset& subset) const;
  /// `statistic` is "mean", "sum", "min", "max", "std", "var", "median", "count", "trend" or a
  /// percentile such as "p90". Missing values are skipped.
  [[nodiscard]] Dataset reduce(std::string_view statistic, const StatisticOptions& options) const;

  /// Saves all arrays, sharing their reads, into a group that appears whole or not at all. If there
  /// is one variable, `options.name` is its name, and an existing dataset gains it.
  void save(const std::string& path, const SaveOptions& options = {},
            const Annotations& annotations = {}) const;

 private:
  friend struct internal::DatasetState;
  explicit Dataset(std::shared_ptr<const internal::DatasetState> state);

  std::shared_ptr<const internal::DatasetState> state_;
};

struct StatisticOptions {
  /// The dimensions to reduce. Time need not be named for a trend, or with one of the next three.
  std::vector<std::string> over{};
  /// "hour", "day", "month", "season" or "year": one result for each such period.
  std::string every{};
  /// "hour", "day", "dayofyear", "month" or "season": a climatology.
  std::string by{};
  /// One result for each run of so many positions.
  std::optional<std::int64_t> window{};
  /// Gives the values less the statistic, or less the line of a trend.
  bool anomaly = false;
  /// The name of an array, or "none". By default the areas of cells weight a mean, a variance or a
  /// standard deviation over latitude.
  std::string weights{};
  /// Has the array `weights`, if the dataset that is reduced does not.
  std::optional<Dataset> weights_source{};
  /// What a trend in time is the change in: "step", "day", "year" or "decade". By default a year.
  std::string per{};
};

/// Selects from each dataset by those of the names in `subset` that it has. Throws ValueError for a
/// name that none has.
std::vector<Dataset> select_each(std::vector<Dataset> datasets, const Subset& subset);

/// Values `a` and `b` are equal if `|a - b| <= absolute + relative * |b|`, or both are missing.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// A sentence for each array that only one of the two has, or that differs in its axes, units or
/// decoded values. Dates are compared as dates.
std::vector<std::string> differences(const Dataset& a, const Dataset& b,
                                     const Tolerance& tolerance = {});

/// What the CF attributes of an array that was opened without decoding make of it.
Array cf_decode(const Array& stored);

/// What a decoded coordinate means.
struct CoordinateMeaning {
  /// float64. Dates are the seconds since the start of the calendar's day 0.
  Array values;
  /// Empty unless the values are dates.
  std::optional<Calendar> calendar{};
  /// Whether greater values lie lower, as those of depth and pressure do.
  bool points_down = false;
};

/// The coordinate must hold real numbers or times. Dates are read at once.
CoordinateMeaning meaning_of_coordinate(const std::string& name, const Array& coordinate);

/// The least and the greatest label of a decoded coordinate, as `Subset` takes them; the other way
/// round if it descends. Of text, the first and the last. Empty if it has no label.
std::optional<std::pair<std::string, std::string>> range_of_coordinate(const Array& coordinate);

/// An array, with what `open_array` was given for it.
struct OpenedArray {
  Array array;
  std::string path;
  OpenOptions options{};
  /// Has its coordinates, in place of the groups around `path`.
  std::optional<Dataset> dataset{};
};

/// The result of an expression, and the arrays that lend it their coordinates.
struct DescribedResult {
  Array array;
  std::vector<OpenedArray> operands;
};

/// `expr`, whose result keeps the units, names and `cell_methods` of its operands where they still
/// hold. `opened` are those of `operands` that have coordinates.
DescribedResult expr_with_attrs(std::string_view text, const Operands& operands,
                                std::vector<OpenedArray> opened);

/// Compares the coordinates beside the operands wherever `result`, an expression of them, pairs
/// their values, also on an axis that it then reduces. Returns a sentence for each that differs.
/// Throws ValueError if operands hold the same coordinates in another order, and the expression
/// does not make up for that.
std::vector<std::string> compare_coordinates(const Array& result,
                                             const std::vector<OpenedArray>& operands);

/// Saves `result`, an expression of `operands`. If it goes into a group, because it has a name or
/// is netCDF, the coordinates beside the operands go with it, selected as the expression selects,
/// and so do the attributes on which their groups agree.
///
/// Returns the sentences of `compare_coordinates`, and one for each coordinate that is left out
/// because it is ambiguous. Throws ValueError, and writes nothing, if that function does or the
/// group is there already with other coordinates.
std::vector<std::string> save_with_coordinates(const Array& result,
                                               const std::vector<OpenedArray>& operands,
                                               const std::string& path,
                                               const SaveOptions& options = {},
                                               const Annotations& annotations = {});

}  // namespace chunkwise
#pragma GCC visibility pop
