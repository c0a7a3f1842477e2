#include <algorithm>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/reduce/reductions.hpp"
#include "plan/structure/concat.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;

namespace {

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
      {R"(coarsen(a, factors, reduction="mean", *, boundary="exact"))",
       R"(Reduce boxes of `factors` elements. Where a factor does not divide its extent, the `boundary` "exact" raises, "trim" drops the rest and "partial" reduces it.)",
       coarsen},
  };
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

}  // namespace chunkwise
