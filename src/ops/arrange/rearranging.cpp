#include <algorithm>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/sorting.hpp"
#include "ops/arrange/parts.hpp"
#include "ops/definition.hpp"
#include "ops/index/keys.hpp"
#include "plan/structure/concat.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// The index in `[0, extent)` for each of `count` positions from `first`, which may lie outside it.
IndexList padded_indices(const std::string& mode, std::int64_t extent, std::int64_t first,
                         std::int64_t count) {
  IndexList::Builder builder;
  if (mode == "edge" || extent == 1) {
    builder.add({0, 0, -first});
    builder.add({0, 1, extent});
    builder.add({extent - 1, 0, count + first - extent});
    return builder.build();
  }
  constexpr std::int64_t kMostRepeats = 1 << 20;  // Each takes a run of its own.
  if (count / extent > kMostRepeats) {
    fail<ValueError>(
        "pad would repeat an axis of {} positions {} times, past the limit of {}; use tile", extent,
        count / extent, kMostRepeats);
  }
  // One period goes up through all indices, and then down through `back` of them.
  const std::int64_t skipped_ends = mode == "reflect" ? 1 : 0;
  const std::int64_t back = mode == "wrap" ? 0 : extent - 2 * skipped_ends;
  const std::int64_t period = extent + back;
  for (std::int64_t phase = (first % period + period) % period; count > 0;) {
    const Run rest = phase < extent ? Run{phase, 1, extent - phase}
                                    : Run{period - phase - 1 + skipped_ends, -1, period - phase};
    const std::int64_t length = std::min(count, rest.count);
    builder.add(rest.part(0, length));
    count -= length;
    phase = (phase + length) % period;
  }
  return builder.build();
}

/// `take` without a list of the indices, which are only checked now.
Array take_lazily(const Array& a, const Array& indices, int axis) {
  check_indices(indices, a.shape()[axis], axis);
  Shape shape(a.ndim(), 1);
  shape[axis] = indices.size();
  const Array taken = take_along_axis(a, reshape(make_array(node_of(indices)), shape), axis);
  const Shape index_shape = indices.shape();
  shape = a.shape();
  shape.insert(shape.erase(shape.begin() + axis), index_shape.begin(), index_shape.end());
  return indices.ndim() == 1 ? taken : reshape(taken, shape);
}

/// With new first axes, as far as needed.
std::vector<Array> with_rank(std::vector<Array> arrays, int rank) {
  for (Array& array : arrays) {
    while (array.ndim() < rank) array = expand_dims(array);
  }
  return arrays;
}

}  // namespace

Array concat(const std::vector<Array>& arrays, std::optional<int> axis) {
  if (arrays.empty()) throw ValueError("need at least one array to concatenate");
  std::vector<Term> terms;
  Dims dims;
  Attrs attrs = typed_attrs(arrays.front());
  const int rank = axis ? arrays.front().ndim() : 1;
  if (rank == 0) throw ValueError("zero-dimensional arrays cannot be concatenated");
  const int along = normalize_axis(axis.value_or(0), rank);
  for (const Array& given : arrays) {
    const Array array = axis ? given : ravel(given);
    const Coords shape = terms.emplace_back(node_of(array)).node()->shape();
    Coords expected = terms.front().node()->shape();
    if (shape.size() == rank) expected[along] = shape[along];
    if (shape != expected) {
      fail<ValueError>("arrays of shapes {} and {} cannot be joined along axis {}",
                       to_string(terms.front().node()->shape()), to_string(shape), along);
    }
    dims = merge_dims(dims, array.dims(), rank);
    if (array.attrs() != attrs.json) attrs = {};
  }
  const DType dtype = common_type(terms);
  std::vector<NodePtr> parts;
  parts.reserve(terms.size());
  for (const Term& term : terms) parts.push_back(term.to(dtype));
  return make_array(concatenate(parts, along), std::move(dims), std::move(attrs));
}

Array stack(const std::vector<Array>& arrays, int axis) {
  if (arrays.empty()) throw ValueError("need at least one array to stack");
  std::vector<Array> parts;
  for (const Array& array : arrays) {
    if (array.shape() != arrays.front().shape()) {
      fail<ValueError>("arrays of shapes {} and {} cannot be stacked",
                       to_string(Coords(arrays.front().shape())), to_string(Coords(array.shape())));
    }
    parts.push_back(expand_dims(array, 0));
  }
  // Joined along a first axis, each part fills whole blocks.
  const Array moved = moveaxis(concat(parts, 0), {0}, {axis});
  return make_array(node_of(moved), moved.dims(), typed_attrs(moved));
}

Array hstack(const std::vector<Array>& arrays) {
  return concat(with_rank(arrays, 1), !arrays.empty() && arrays.front().ndim() > 1 ? 1 : 0);
}

Array vstack(const std::vector<Array>& arrays) { return concat(with_rank(arrays, 2)); }

Array roll(const Array& a, const Shape& shift, const Axes& axis) {
  const auto& axes = axis.list();
  const Array rolled = axes ? a : ravel(a);
  const std::vector<int> list = axes.value_or(std::vector{0});
  if (shift.size() != list.size() && shift.size() != 1 && list.size() != 1) {
    fail<ValueError>("{} shifts were given for {} axes", shift.size(), list.size());
  }
  NodePtr node = node_of(rolled);
  for (std::size_t i = 0; i < (shift.size() == 1 ? list.size() : shift.size()); ++i) {
    const int along = normalize_axis(list[i % list.size()], node->rank());
    const std::int64_t extent = node->shape()[along];
    if (extent <= 1) continue;
    const IndexList indices =
        padded_indices("wrap", extent, -(shift[i % shift.size()] % extent), extent);
    node = view_along(node, along, indices);
  }
  return make_array(node_of(reshape(make_array(node), a.shape())), a.dims(), typed_attrs(a));
}

Array take(const Array& a, const Array& indices, std::optional<int> axis) {
  // An empty list has the dtype float64.
  if (!indices.dtype().is_integer() && !indices.dtype().is_bool() && indices.size() != 0) {
    fail<TypeError>("indices must be integers, not {}", indices.dtype().name());
  }
  const Array from = axis && a.ndim() != 0 ? a : ravel(a);
  const int along = normalize_axis(axis.value_or(0), from.ndim());
  // Indexing needs no list for a table of one axis that fits the budget.
  const std::int64_t room = config().memory / 4;
  if (indices.size() > room / static_cast<std::int64_t>(sizeof(Run)) &&
      (from.ndim() > 1 || from.nbytes() > room)) {
    return take_lazily(from, indices.astype(int64), along);
  }
  Key key(along, Slice{});
  key.emplace_back(indices.astype(int64));
  return from[key];
}

Array diff(const Array& a, int n, int axis, const std::optional<Operand>& prepend,
           const std::optional<Operand>& append) {
  if (n < 0) fail<ValueError>("the order of a difference must not be negative, not {}", n);
  if (n == 0) return a;
  if (a.ndim() == 0) throw ValueError("diff needs an array with at least one axis");
  axis = normalize_axis(axis, a.ndim());
  Shape one_slice = a.shape();
  one_slice[axis] = 1;
  const auto as_slices = [&](const Operand& edge) {
    const Array array = array_of(edge);
    return array.ndim() == 0 ? broadcast_to(array, one_slice) : array;
  };
  std::vector<Array> parts{a};
  if (prepend) parts.insert(parts.begin(), as_slices(*prepend));
  if (append) parts.push_back(as_slices(*append));
  Array result = parts.size() == 1 ? a : concat(parts, axis);

  for (int order = 0; order < n && (order == 0 || result.shape()[axis] != 0); ++order) {
    result = elementwise(result.dtype().is_bool() ? "not_equal" : "subtract",
                         {sliced(result, axis, {.start = 1}), sliced(result, axis, {.stop = -1})});
  }
  return result;
}

Array pad(const Array& a, const std::vector<PadWidth>& widths, const std::string& mode,
          const std::vector<PadValues>& constant_values) {
  const bool is_constant = mode == "constant";
  if (!is_constant && mode != "edge" && mode != "reflect" && mode != "symmetric" &&
      mode != "wrap") {
    fail<ValueError>("unknown mode '{}'; use constant, edge, reflect, symmetric or wrap", mode);
  }
  if (!is_constant && !constant_values.empty()) {
    fail<ValueError>("mode '{}' takes no constant_values", mode);
  }
  NodePtr node = node_of(a);
  for (int axis = 0; axis < node->rank(); ++axis) {
    const auto [before, after] = for_axis(widths, axis, node->rank(), "widths");
    if (before < 0 || after < 0) throw ValueError("pad widths must not be negative");
    if (before == 0 && after == 0) continue;
    const PadValues values =
        constant_values.empty()
            ? PadValues(Scalar::zero(node->dtype()), Scalar::zero(node->dtype()))
            : for_axis(constant_values, axis, node->rank(), "constants");
    const auto border = [&](std::int64_t width, const Scalar& value) {
      Coords shape = node->shape();
      shape[axis] = width;
      return filled(shape, value.cast(node->dtype()));
    };
    const std::int64_t extent = node->shape()[axis];
    NodePtr joined =
        concatenate({border(before, values.first), node, border(after, values.second)}, axis);
    if (is_constant) {
      node = std::move(joined);
    } else if (extent == 0) {
      fail<ValueError>("cannot extend the empty axis {} in mode '{}'", axis, mode);
    } else {
      const IndexList indices = padded_indices(mode, extent, -before, joined->shape()[axis]);
      node = view_along(node, axis, indices);
    }
  }
  return make_array(std::move(node), a.dims(), typed_attrs(a));
}

namespace {

std::vector<Definition> definitions() {
  return {
      {"concat(arrays, /, axis=0)",
       "Join arrays along an axis. With `axis=None` they are flattened first.",
       concat,
       {"concatenate"}},
      {.signature = "stack(arrays, axis=0)",
       .doc = "Join arrays of one shape along a new axis.",
       .build = stack,
       .takes_dimension_names = false},
      {"hstack(tup)", "Join arrays along their second axis, or along their only one.", hstack},
      {"vstack(tup)", "Join arrays along their first axis. Those with one axis become rows.",
       vstack},
      {"roll(a, shift, axis=None)",
       "Shift the elements along axes; those that leave at one end enter at the other.", roll},
      {"take(a, indices, axis=None)",
       "Select positions along an axis, or from the flattened array. The indices are checked at "
       "once, and held in memory if they fit a quarter of the budget.",
       take},
      {"diff(a, n=1, axis=-1, prepend=None, append=None)",
       "Return the `n`-th differences of neighbours along an axis.", diff},
  };
}

const Catalogued kCatalogued("Rearranging", definitions);

}  // namespace

}  // namespace chunkwise
