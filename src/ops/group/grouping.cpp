#include <algorithm>
#include <cmath>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/reduce/reductions.hpp"
#include "plan/structure/concat.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;

namespace {

/// The place of each label among the distinct ones.
template <class T>
IndexList number_labels(const NodePtr& node) {
  const std::vector<T> labels = evaluate_as<T>(node);
  if (std::ranges::any_of(labels, [](T label) { return std::isnan(label); })) {
    throw ValueError("a label is NaN; give those positions a number, or leave them out");
  }
  std::vector<T> distinct = labels;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  IndexList::Builder numbers;
  for (const T label : labels) {
    numbers.add(std::ranges::lower_bound(distinct, label) - distinct.begin());
  }
  return numbers.build();
}

/// Each factor divides its extent.
NodePtr reduce_boxes(const NodePtr& input, const Coords& factors, std::string_view reduction) {
  Coords coarse;
  Coords split;
  std::vector<bool> axes;
  for (int axis = 0; axis < input->rank(); ++axis) {
    coarse.push_back(input->shape()[axis] / factors[axis]);
    split.push_back(coarse.back());
    axes.push_back(false);
    if (factors[axis] == 1 || input->size() == 0) continue;
    split.push_back(factors[axis]);
    axes.push_back(true);
  }
  const NodePtr boxes =
      input->size() == 0 ? filled(split, Scalar::zero(input->dtype())) : reshaped(input, split);
  return reshaped(reduced(reduction, boxes, {axes}), coarse);
}

/// Where a factor does not divide its extent, the rest is a smaller box.
NodePtr reduce_all_boxes(const NodePtr& input, Coords factors, std::string_view reduction) {
  for (int axis = 0; axis < input->rank(); ++axis) {
    const std::int64_t rest = input->shape()[axis] % factors[axis];
    const std::int64_t whole = input->shape()[axis] - rest;
    if (rest == 0) continue;
    std::vector<NodePtr> parts;
    if (whole != 0) {
      parts.push_back(
          reduce_all_boxes(view_along(input, axis, Run{0, 1, whole}), factors, reduction));
    }
    factors[axis] = rest;
    parts.push_back(
        reduce_all_boxes(view_along(input, axis, Run{whole, 1, rest}), factors, reduction));
    return concatenate(parts, axis);
  }
  return reduce_boxes(input, factors, reduction);
}

}  // namespace

Array group_reduce(const Array& a, const Array& labels, std::string_view reduction, int axis,
                   double correction) {
  const NodePtr input = node_of(a);
  const NodePtr names = node_of(labels);
  axis = normalize_axis(axis, input->rank());
  if (names->shape() != Coords{input->shape()[axis]}) {
    fail<ValueError>("axis {} needs {} labels along one axis, but their shape is {}", axis,
                     input->shape()[axis], to_string(names->shape()));
  }
  const DType dtype = names->dtype();
  if (!dtype.is_real() && !dtype.is_time()) refuse_dtype("grouping by labels", dtype);
  const NodePtr known =
      dtype.is_time() ? require(call("isfinite", {names}), names, "a label is NaT") : names;
  const IndexList numbers = dtype.is_float()      ? number_labels<double>(known)
                            : dtype.is_unsigned() ? number_labels<std::uint64_t>(known)
                                                  : number_labels<std::int64_t>(known);
  std::vector<bool> axes(input->rank());
  axes[axis] = true;
  return make_array(
      reduced(reduction, input, {axes, {}, correction, Reduce::Labels{axis, numbers}}), a.dims());
}

Array coarsen(const Array& a, const Shape& factors, std::string_view reduction,
              std::string_view boundary) {
  NodePtr input = node_of(a);
  if (boundary != "exact" && boundary != "trim" && boundary != "partial") {
    fail<ValueError>("boundary must be 'exact', 'trim' or 'partial', not '{}'", boundary);
  }
  if (std::ssize(factors) != input->rank() ||
      std::ranges::any_of(factors, [](std::int64_t factor) { return factor < 1; })) {
    fail<ValueError>("factors {} must have a positive number for each axis of the shape {}",
                     to_string(factors), to_string(input->shape()));
  }
  for (int axis = 0; axis < input->rank() && boundary != "partial"; ++axis) {
    const std::int64_t extent = input->shape()[axis];
    if (extent % factors[axis] != 0 && boundary == "exact") {
      fail<ValueError>(
          "the factor {} does not divide the extent {} of axis {}; use the boundary 'trim' or "
          "'partial'",
          factors[axis], extent, axis);
    }
    input = view_along(input, axis, Run{0, 1, extent - extent % factors[axis]});
  }
  return make_array(reduce_all_boxes(input, factors, reduction), a.dims());
}

namespace {

std::vector<Definition> definitions() {
  return {
      {"group_reduce(a, labels, reduction, axis=0, *, ddof=0, correction=None)",
       "Reduce the positions along `axis` that share a label, in one pass. The result has one "
       "position for each distinct label, in increasing order.",
       [](const Array& a, const Array& labels, const std::string& reduction, int axis, double ddof,
          std::optional<double> correction) {
         return group_reduce(a, labels, reduction, axis, either_correction(ddof, correction));
       }},
      {R"(coarsen(a, factors, reduction="mean", *, boundary="exact"))",
       R"(Reduce boxes of `factors` elements. Where a factor does not divide its extent, the `boundary` "exact" raises, "trim" drops the rest and "partial" reduces it.)",
       [](const Array& a, const Shape& factors, const std::string& reduction,
          const std::string& boundary) { return coarsen(a, factors, reduction, boundary); }},
  };
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

}  // namespace chunkwise
