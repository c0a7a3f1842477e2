#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "api/axes.hpp"
#include "api/evaluation.hpp"
#include "api/inherited_cells.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/groups.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/group/numbering.hpp"
#include "ops/group/statistics.hpp"
#include "ops/quantile/quantile.hpp"
#include "ops/reduce/merged_axes.hpp"
#include "ops/reduce/reductions.hpp"
#include "plan/labels.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// The reductions that groups have besides `reduction_names`. Kernels have no fold for them.
constexpr std::array<std::string_view, 5> kOnlyScattered{"count", "first", "last", "nanfirst",
                                                         "nanlast"};

void check_reduction(std::string_view name, const GroupReduceOptions& options) {
  std::vector<std::string> names = reduction_names();
  names.insert(names.end(), kOnlyScattered.begin(), kOnlyScattered.end());
  names.insert(names.end(), {"quantile", "nanquantile"});
  if (std::ranges::find(names, name) == names.end()) {
    fail<ValueError>("unknown reduction '{}'; there are {}", name, fmt::join(names, ", "));
  }
  if (options.correction != 0 && !name.ends_with("var") && !name.ends_with("std")) {
    fail<TypeError>("{} takes no correction or ddof", name);
  }
  if (name.ends_with("quantile")) {
    if (!options.q) fail<TypeError>("{} needs q", name);
  } else if (options.q || options.method != "linear") {
    fail<TypeError>("{} takes no q or method", name);
  }
}

std::vector<int> reduced_axes(const Array& a, const Array& labels, const Axes& given) {
  if (given.list()) return axis_list(given, a.ndim());
  if (labels.ndim() <= 1) return {normalize_axis(0, a.ndim())};
  const Dims dims = a.dims();
  std::vector<int> axes;
  for (const std::string& name : labels.dims()) {
    const auto found = std::ranges::find(dims, name);
    if (!name.empty() && found != dims.end()) {
      axes.push_back(static_cast<int>(found - dims.begin()));
    }
  }
  if (std::ssize(axes) == labels.ndim()) return axis_list(axes, a.ndim());
  const int count = std::min(labels.ndim(), a.ndim());
  return numbers_from(a.ndim() - count, count);
}

/// The labels with the array's axes: its extents along the reduced `axes`, and those or 1
/// elsewhere.
NodePtr aligned(const NodePtr& labels, const Coords& shape, const std::vector<int>& axes) {
  const DType dtype = labels->dtype();
  if (axes.empty()) throw ValueError("grouping needs at least one axis to reduce");
  const bool has_just_those = labels->rank() == std::ssize(axes);
  bool fits = has_just_those || labels->rank() == shape.size();
  for (int own = 0; fits && own < labels->rank(); ++own) {
    const std::int64_t extent = labels->shape()[own];
    fits = extent == shape[has_just_those ? axes[own] : own] || (extent == 1 && labels->rank() > 1);
  }
  if (!fits) {
    Coords wanted;
    for (const int axis : axes) wanted.push_back(shape[axis]);
    fail<ValueError>("the reduced axes of an array of shape {} need {} labels, not the shape {}",
                     to_string(shape), fmt::join(wanted, " by "), to_string(labels->shape()));
  }
  if (!dtype.is_real() && !dtype.is_time()) refuse_dtype("grouping by labels", dtype);
  const NodePtr placed = has_just_those ? placed_along(labels, axes, shape.size()) : labels;
  Coords whole = placed->shape();
  for (const int axis : axes) whole[axis] = shape[axis];
  return broadcast(placed, whole);
}

/// One call of `group_reduce`, which takes one of three ways. A scatter suits any labels. Labels
/// that all lanes share can be held in memory, for the folds of kernels and for quantiles of
/// gathered lanes. Other quantiles sort the lanes.
class GroupReduction {
 public:
  GroupReduction(NodePtr input, const NodePtr& labels, const std::vector<bool>& axes,
                 std::string_view name, const GroupReduceOptions& options)
      : input_(std::move(input)),
        name_(name),
        options_(options),
        axis_(first_chosen(axes)),
        shares_labels_(product(lane_grid(labels->shape(), axes)) == 1),
        holds_labels_(labels->size() <= std::min(kMostHeld, config().memory / 128)) {
    const Numbering numbering = options.groups
                                    ? number_among(labels, term_of(*options.groups).node())
                                    : number_distinct(labels, holds_labels_);
    grouping_ = {axes, numbering.count, numbering.numbers};
    held_ = numbering.held;
    // One element that is left out stands in for none, so that no way meets an empty lane.
    Coords shape = input_->shape();
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (axes[axis] && shape[axis] == 0) shape = lane_grid(shape, axes);
    }
    if (shape == input_->shape()) return;
    input_ = filled(shape, Scalar::zero(input_->dtype()));
    grouping_.numbers = filled(Coords(shape.size(), 1), Scalar(-1).cast(int32));
    shares_labels_ = true;
    held_ = nullptr;
  }

  [[nodiscard]] NodePtr result() const {
    if (name_.ends_with("median") || name_.ends_with("quantile")) return by_quantiles();
    const bool folds = std::ranges::count(kOnlyScattered, name_) == 0 && kernels_are_faster();
    if (const NodePtr result =
            folds ? nullptr : scattered_reduction(name_, input_, grouping_, options_.correction)) {
      return name_.find("arg") != std::string_view::npos ? checked_positions(result)
                                                         : with_empty_groups(result, true);
    }
    if (!shares_labels_)
      refuse_dtype(fmt::format("{} by labels that differ between lanes", name_), input_->dtype());
    const auto reduce = [&](const NodePtr& lanes, const ReductionRequest& request) {
      return reduced(name_, lanes, request);
    };
    return with_empty_groups(with_held_labels(reduce), false);
  }

 private:
  static constexpr std::int64_t kMostHeld = std::int64_t{1} << 22;

  /// A kernel folds whole vectors, but is called once for each run of one label in a cell.
  [[nodiscard]] bool kernels_are_faster() const {
    constexpr std::int64_t kLongRun = 2048;
    constexpr std::int64_t kManyGroups = 1024;
    constexpr std::int64_t kShortCall = 256;
    constexpr std::int64_t kShortRun = 4;
    constexpr std::int64_t kFewGroups = 32;
    if (!held_ || !shares_labels_ || std::ranges::count(grouping_.axes, true) != 1) return false;
    std::int64_t runs = 1;
    for (std::size_t i = 1; i < held_->size(); ++i) runs += (*held_)[i] != (*held_)[i - 1] ? 1 : 0;
    const Coords block = inherited_cell(*input_, Inherited::Blocks);
    const std::int64_t run = std::ssize(*held_) / runs;
    if (product(block) != 0) {
      const std::int64_t across = product(block) / block[axis_];
      // Kernels can fold maps label by label, where a scatter would hold the states of all.
      const bool are_in_runs = runs == grouping_.count;
      if (across >= kLargeMap && (block[axis_] == 1 || are_in_runs)) return true;
      if (across * std::min(run, block[axis_]) < kShortCall) return false;
    }
    // Sums of float32 are scattered in whole vectors too, which is faster while the states are few.
    const bool sums = name_.ends_with("sum") || name_.ends_with("mean");
    if (sums && input_->dtype() == float32 && grouping_.count <= kFewGroups &&
        std::ssize(*held_) < kShortRun * runs)
      return false;
    const Coords from_axis = Shape(input_->shape().begin() + axis_, input_->shape().end());
    return product(from_axis) / runs >= kLongRun && grouping_.count <= kManyGroups;
  }

  /// `reduce` gets lanes along one axis and their labels, and may add axes in front.
  template <class Reducer>
  [[nodiscard]] NodePtr with_held_labels(Reducer reduce) const {
    const NodePtr lanes = merge_axes(input_, grouping_.axes);
    std::vector<bool> axes(lanes->rank());
    axes[axis_] = true;
    const std::vector<std::int32_t> numbers =
        held_ ? *held_ : evaluate_as<std::int32_t>(grouping_.numbers);
    // Each label must occur. So empty groups get none, and what is left out gets the first.
    std::vector<std::int64_t> label_of(grouping_.count + 1);
    for (const std::int32_t number : numbers) label_of[number + 1] = 1;
    std::partial_sum(label_of.begin(), label_of.end(), label_of.begin());
    IndexList::Builder labels;
    for (const std::int32_t number : numbers) labels.add(label_of[number + 1] - 1);
    const NodePtr result = reduce(
        lanes,
        ReductionRequest{axes, {}, options_.correction, Reduce::Labels{axis_, labels.build()}});
    if (held_) return result;
    IndexList::Builder wanted;
    for (const std::int64_t label : std::span(label_of).subspan(1)) {
      wanted.add(std::max<std::int64_t>(label - 1, 0));
    }
    return view_along(result, axis_ + result->rank() - lanes->rank(), wanted.build());
  }

  [[nodiscard]] NodePtr by_quantiles() const {
    const bool skip_nan = name_.starts_with("nan");
    const Term q = options_.q ? term_of(*options_.q) : Term(0.5);
    const QuantileRule rule = options_.q
                                  ? quantile_rule(q, options_.method, skip_nan)
                                  : QuantileRule{QuantileRule::Method::Median, {0.5}, skip_nan};
    if (!input_->dtype().is_real()) refuse_dtype("a quantile or median", input_->dtype());
    const DType dtype =
        options_.q ? quantile_type(input_->dtype(), q, rule) : float_or_float64(input_->dtype());
    const auto gather = [&](const NodePtr& lanes, const ReductionRequest& request) {
      return quantiles(lanes, {rule, request.axes, request.labels}, dtype);
    };
    const bool gathers = shares_labels_ && holds_labels_;
    const NodePtr result =
        gathers ? with_held_labels(gather) : sorted_group_quantiles(input_, grouping_, rule, dtype);
    Coords shape = q.node()->shape();
    for (int axis = 1; axis < result->rank(); ++axis) shape.push_back(result->shape()[axis]);
    return with_empty_groups(reshaped(result, shape), !gathers);
  }

  /// Where labels differ between lanes, a group may be missing from some.
  [[nodiscard]] bool may_have_empty_groups() const { return options_.groups || !shares_labels_; }

  [[nodiscard]] NodePtr is_empty() const {
    return call("equal", {scatter(grouping_, Statistic::Size), 0});
  }

  /// What a group without elements gives by nature, if anything.
  [[nodiscard]] std::optional<Scalar> value_of_nothing(DType dtype) const {
    if (name_.ends_with("prod") || name_ == "all") return Scalar(1).cast(dtype);
    if (name_.ends_with("sum") || name_.starts_with("count") || name_ == "any") {
      return Scalar::zero(dtype);
    }
    if (dtype.is_time()) return Scalar(kNotATime).cast(dtype);
    if (is_inexact(dtype)) return Scalar(Neighbours::kUndefined).cast(dtype);
    return {};
  }

  /// `is_natural` says that empty groups have their `value_of_nothing` already.
  [[nodiscard]] NodePtr with_empty_groups(const NodePtr& result, bool is_natural) const {
    const DType dtype = result->dtype();
    if (options_.fill_value) {
      const DType common = common_type(std::vector<Term>{result, *options_.fill_value});
      return may_have_empty_groups()
                 ? select(is_empty(), Term(*options_.fill_value).to(common), result)
                 : cast(result, common);
    }
    if (!may_have_empty_groups()) return result;
    if (const std::optional<Scalar> value = value_of_nothing(dtype)) {
      return is_natural ? result : select(is_empty(), constant(*value), result);
    }
    return require(call("logical_not", {is_empty()}), result,
                   "a group is empty, and integers have no NaN; give a fill_value");
  }

  [[nodiscard]] NodePtr checked_positions(NodePtr positions) const {
    if (name_.starts_with("nan")) {
      NodePtr is_fine = call("greater_equal", {positions, 0});
      if (may_have_empty_groups()) is_fine = call("logical_or", {is_fine, is_empty()});
      positions = require(is_fine, positions, "All-NaN slice encountered");
    }
    return with_empty_groups(positions, false);
  }

  NodePtr input_;
  std::string_view name_;
  const GroupReduceOptions& options_;
  int axis_;
  bool shares_labels_;
  /// Whether the labels are few enough for that.
  bool holds_labels_;
  Grouping grouping_{};
  std::shared_ptr<const std::vector<std::int32_t>> held_;
};

Array python_form(const Array& a, const Array& labels, const std::string& reduction,
                  const Axes& axis, const std::optional<Operand>& groups,
                  const std::optional<Scalar>& fill_value, const std::optional<Operand>& q,
                  const std::string& method, double ddof, std::optional<double> correction) {
  return group_reduce(
      a, labels, reduction,
      GroupReduceOptions{axis, groups, fill_value, q, method, either_correction(ddof, correction)});
}

std::vector<Definition> definitions() {
  return {
      {R"(group_reduce(a, labels, reduction, axis=None, *, groups=None, fill_value=None, q=None, method="linear", ddof=0, correction=None))",
       "Reduce the elements that share a label, giving one position for each distinct label in "
       "increasing order. `labels` has the axes `axis`, or all of the array's; by default the "
       "first "
       "axis if it has one, and else the last ones. `groups` is a count or a sorted array of the "
       "wanted labels, and keeps them lazy. An empty group gets `fill_value`. Besides NumPy's "
       "reductions there are count, first, last, nanfirst, nanlast, quantile and nanquantile.",
       python_form},
  };
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

Array group_reduce(const Array& a, const Array& labels, std::string_view reduction,
                   const GroupReduceOptions& options) {
  check_reduction(reduction, options);
  const std::vector<int> axes = reduced_axes(a, labels, options.axis);
  const std::vector<bool> flags = axis_flags(axes, a.ndim());
  const NodePtr input = node_of(a);
  const NodePtr result = GroupReduction(input, aligned(node_of(labels), input->shape(), axes),
                                        flags, reduction, options)
                             .result();
  std::vector<int> origins = merged_origins(flags);
  origins.insert(origins.begin(), result->rank() - origins.size(), -1);
  return make_array(result, pick_dims(a.dims(), origins));
}

Array group_reduce(const Array& a, const Array& labels, std::string_view reduction, int axis,
                   double correction) {
  return group_reduce(a, labels, reduction,
                      GroupReduceOptions{.axis = axis, .correction = correction});
}

}  // namespace chunkwise
