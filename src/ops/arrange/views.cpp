#include <algorithm>
#include <numeric>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/manipulation.hpp"
#include "ops/definition.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// Axis `i` of the view is axis `order[i]` of `a`, or is new if that is negative.
Array arranged(const Array& a, const std::vector<int>& order) {
  return ArrayState::of(a).view(IndexMap::arrange(a.shape(), order), pick_dims(a.dims(), order));
}

/// The axes of `to` that are axes of `from`, at the same place from either end.
std::vector<int> surviving_axes(const Coords& from, const Coords& to) {
  std::vector<int> origins(to.size(), -1);
  const int shorter = std::min(from.size(), to.size());
  int same = 0;
  for (; same < shorter && from[same] == to[same]; ++same) origins[same] = same;
  for (int back = 1; back <= shorter - same && from[from.size() - back] == to[to.size() - back];
       ++back) {
    origins[to.size() - back] = from.size() - back;
  }
  return origins;
}

}  // namespace

Array permute_dims(const Array& a, const Axes& axes) {
  if (axes.list() && std::ssize(*axes.list()) != a.ndim()) {
    fail<ValueError>("{} axes were given for an array of {}", axes.list()->size(), a.ndim());
  }
  std::vector<int> order = axis_list(axes, a.ndim());
  if (!axes.list()) std::ranges::reverse(order);
  return arranged(a, order);
}

Array matrix_transpose(const Array& a) {
  if (a.ndim() < 2) fail<ValueError>("a matrix needs at least 2 axes, not {}", a.ndim());
  return swapaxes(a, -2, -1);
}

Array swapaxes(const Array& a, int first, int second) {
  std::vector<int> order = axis_list({}, a.ndim());
  std::swap(order[normalize_axis(first, a.ndim())], order[normalize_axis(second, a.ndim())]);
  return arranged(a, order);
}

Array moveaxis(const Array& a, const std::vector<int>& source,
               const std::vector<int>& destination) {
  const std::vector<int> from = axis_list(source, a.ndim());
  const std::vector<int> to = axis_list(destination, a.ndim());
  if (from.size() != to.size()) throw ValueError("source and destination must have as many axes");
  std::vector<int> order(a.ndim(), -1);
  for (std::size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  for (int axis = 0; axis < a.ndim(); ++axis) {
    if (std::ranges::find(from, axis) == from.end()) *std::ranges::find(order, -1) = axis;
  }
  return arranged(a, order);
}

Array flip(const Array& a, const Axes& axis) {
  IndexMap map = IndexMap::identity(a.shape());
  for (const int flipped : axis_list(axis, a.ndim())) {
    const std::int64_t extent = map.shape[flipped];
    if (extent != 0) map.axes[flipped].indices = Run{extent - 1, -1, extent};
  }
  return ArrayState::of(a).view(map, a.dims());
}

Array squeeze(const Array& a, const Axes& axis) {
  const Shape shape = a.shape();
  const std::vector<bool> chosen = axis_flags(axis, a.ndim());
  std::vector<int> kept;
  for (int i = 0; i < a.ndim(); ++i) {
    if (chosen[i] && shape[i] != 1 && axis.list()) {
      fail<ValueError>("cannot squeeze out axis {}, which has size {}", i, shape[i]);
    }
    if (!chosen[i] || shape[i] != 1) kept.push_back(i);
  }
  return arranged(a, kept);
}

Array expand_dims(const Array& a, const Axes& axis) {
  const auto& added = axis.list();
  if (!added) throw TypeError("expand_dims needs an axis");
  std::vector<int> order;
  int next = 0;
  for (const bool is_new : axis_flags(axis, a.ndim() + static_cast<int>(added->size()))) {
    order.push_back(is_new ? -1 : next++);
  }
  return arranged(a, order);
}

Array reshape(const Array& a, const Shape& shape) {
  Coords to = shape;
  if (std::ranges::count(to, -1) > 1) throw ValueError("can only specify one unknown dimension");
  auto* unknown = std::ranges::find(to, -1);
  if (unknown != to.end()) *unknown = 1;
  check_shape(to, a.dtype());
  const std::int64_t known = product(to);
  if (unknown != to.end() && known != 0) *unknown = a.size() / known;
  if (product(to) != a.size() || (unknown != to.end() && known == 0)) {
    fail<ValueError>("cannot reshape array of size {} into shape {}", a.size(),
                     to_string(Coords(shape)));
  }
  const Coords from = a.shape();
  Dims dims = pick_dims(a.dims(), surviving_axes(from, to));
  if (const auto map = reshape_as_map(from, to))
    return ArrayState::of(a).view(*map, std::move(dims));
  return ArrayState::of(a).view(to, std::move(dims));
}

Array broadcast_to(const Array& a, const Shape& shape) {
  check_shape(shape, a.dtype());
  broadcast(node_of(a), shape);
  return ArrayState::of(a).view(IndexMap::broadcast(a.shape(), shape),
                                merge_dims(a.dims(), {}, static_cast<int>(shape.size())), true);
}

Array sliding_window_view(const Array& a, const Shape& window_shape, const Axes& axis) {
  std::vector<int> axes = axis.list().value_or(axis_list({}, a.ndim()));
  if (axes.size() != window_shape.size()) {
    fail<ValueError>("{} window sizes were given for {} axes", window_shape.size(), axes.size());
  }
  Coords shape = a.shape();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i] = normalize_axis(axes[i], a.ndim());
    if (window_shape[i] < 0 || window_shape[i] > shape[axes[i]]) {
      fail<ValueError>("a window of {} does not fit axis {} with size {}", window_shape[i], axes[i],
                       shape[axes[i]]);
    }
    shape[axes[i]] -= window_shape[i] - 1;
    shape.push_back(window_shape[i]);
  }
  const auto windows = [axes, window_shape](NodePtr node) {
    for (std::size_t i = 0; i < axes.size(); ++i)
      node = sliding_windows(node, axes[i], window_shape[i]);
    return node;
  };
  Dims dims = a.dims();
  if (!dims.empty()) dims.resize(shape.size());
  return ArrayState::of(a).view(ArrayState::Derivation{shape, windows}, std::move(dims), true);
}

namespace {

Array reshape_in_order(const Array& a, const Shape& shape, const std::string& order,
                       std::optional<bool> copy) {
  if (order != "C" && order != "F") fail<ValueError>("order must be 'C' or 'F', not '{}'", order);
  const Array result = order == "C"
                           ? reshape(a, shape)
                           : permute_dims(reshape(permute_dims(a), {shape.rbegin(), shape.rend()}));
  return copy.value_or(false) ? result.astype(result.dtype()) : result;
}

std::vector<Definition> definitions() {
  return {
      {"permute_dims(a, axes=None)",
       "Return a view with the axes in the given order, or reversed.",
       permute_dims,
       {"transpose"}},
      {"matrix_transpose(x, /)",
       "Return a view with the last two axes swapped.",
       matrix_transpose,
       {"linalg.matrix_transpose"}},
      {"swapaxes(a, axis1, axis2)", "Return a view with two axes swapped.", swapaxes},
      {"moveaxis(a, source, destination)", "Return a view with some axes moved to new positions.",
       moveaxis},
      {"flip(m, axis=None)", "Return a view that is reversed along the given axes, or along all.",
       flip},
      {"fliplr(m)", "Return a view that is reversed along the second axis.", fliplr},
      {"flipud(m)", "Return a view that is reversed along the first axis.", flipud},
      {"squeeze(a, axis=None)",
       "Return a view without the given axes of length one, or without any.", squeeze},
      {.signature = "expand_dims(a, axis=0)",
       .doc = "Return a view with new axes of length one.",
       .build = expand_dims,
       .takes_dimension_names = false},
      {R"(reshape(a, /, shape, order="C", *, copy=None))",
       R"(Return a view with another shape, in the order "C" or "F". One extent may be -1. With `copy=True` the result is an independent lazy value.)",
       reshape_in_order},
      {R"(ravel(a, order="C"))", R"(Return a view with one axis, in the order "C" or "F".)",
       [](const Array& a, const std::string& order) {
         return reshape_in_order(a, {-1}, order, false);
       }},
      {"broadcast_to(array, shape)", "Return a read-only view that is repeated to `shape`.",
       broadcast_to},
      {"sliding_window_view(x, window_shape, axis=None)",
       "Return a read-only view of every window of that shape, on new last axes.",
       sliding_window_view},
  };
}

const Catalogued kCatalogued("Rearranging", definitions);

}  // namespace

}  // namespace chunkwise
