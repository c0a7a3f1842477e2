#include "chunkwise/sorting.hpp"

#include <algorithm>
#include <array>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/manipulation.hpp"
#include "ops/definition.hpp"
#include "ops/sort/search.hpp"
#include "ops/sort/sort.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

Array sort_giving(SortRule::Gives gives, const Array& a, const SortOptions& options) {
  const Array keys = options.axis ? a : reshape(a, {-1});
  const int axis = normalize_axis(options.axis.value_or(0), keys.ndim());
  return make_array(sorted({node_of(keys)}, {axis, options.descending, gives}), keys.dims(),
                    gives == SortRule::Gives::Keys ? typed_attrs(keys) : Attrs());
}

}  // namespace

Array sort(const Array& a, const SortOptions& options) {
  return sort_giving(SortRule::Gives::Keys, a, options);
}

Array argsort(const Array& a, const SortOptions& options) {
  return sort_giving(SortRule::Gives::Positions, a.ndim() == 0 ? reshape(a, {1}) : a, options);
}

Array searchsorted(const Array& table, const Operand& values, const SearchOptions& options) {
  if (options.side != "left" && options.side != "right") {
    fail<ValueError>("side must be 'left' or 'right', not '{}'", options.side);
  }
  if (table.ndim() != 1) {
    fail<ValueError>("the sorted array must have one axis, and has shape {}",
                     to_string(Coords(table.shape())));
  }
  if (options.sorter && !options.sorter->dtype().is_integer()) {
    fail<TypeError>("sorter must hold integers, not {}", options.sorter->dtype().name());
  }
  if (options.sorter && options.sorter->shape() != table.shape()) {
    fail<ValueError>("a sorter of shape {} does not fit an array of shape {}",
                     to_string(Coords(options.sorter->shape())), to_string(Coords(table.shape())));
  }
  const Array ordered = options.sorter ? take_along_axis(table, *options.sorter) : table;
  const Array sought = array_of(values);
  const DType dtype = promote_types(table.dtype(), sought.dtype());
  const Question question =
      options.side == "left" ? Question::CountLess : Question::CountNotGreater;
  return make_array(search(cast(node_of(ordered), dtype), cast(node_of(sought), dtype), question),
                    sought.dims());
}

std::vector<Array> nonzero(const Array& a) {
  if (a.ndim() == 0) throw ValueError("nonzero needs an array with at least one axis");
  const NodePtr node = node_of(a);
  const Coords flat{node->size()};
  const NodePtr flags =
      a.dtype().is_bool() ? node : call("not_equal", {node, Scalar::zero(a.dtype())});
  const NodePtr found =
      node_of(make_array(positions(flat, 0))[{make_array(reshaped(flags, flat))}]);
  const Coords steps = dense_strides(node->shape(), 1);
  std::vector<Array> indices;
  for (int axis = 0; axis < node->rank(); ++axis) {
    NodePtr index = steps[axis] == 1 ? found : call("floor_divide", {found, steps[axis]});
    if (axis != 0) index = call("remainder", {index, node->shape()[axis]});
    indices.push_back(make_array(index));
  }
  return indices;
}

Array flatnonzero(const Array& a) { return nonzero(ravel(a)).front(); }

Array argwhere(const Array& a) {
  return a.ndim() != 0 ? stack(nonzero(a), 1)
                       : flatnonzero(a)[{Slice{}, newaxis}][{Slice{}, Slice{0, 0}}];
}

namespace {

template <auto function>
Definition sort_row(const std::string& name, const std::string& doc) {
  const auto build = [](const Array& a, std::optional<int> axis,
                        const std::optional<std::string>& kind, bool descending) {
    constexpr std::array kKinds{"quicksort", "mergesort", "heapsort", "stable"};
    if (kind && std::ranges::count(kKinds, *kind) == 0) {
      fail<ValueError>("unknown kind of sort '{}'; leave it out, as all are the same here", *kind);
    }
    return function(a, {axis, descending});
  };
  return {name + "(x, /, axis=-1, kind=None, *, descending=False, stable=True)", doc, build};
}

std::vector<Definition> definitions() {
  return {
      sort_row<sort>("sort",
                     "Sort lazily along an axis, or the flattened array. NaN counts as the "
                     "greatest value. The sort is stable whatever `kind` and `stable` say. Lanes "
                     "that do not fit the memory budget are merged through temporary files."),
      sort_row<argsort>("argsort",
                        "Return, lazily, the positions from which `sort` takes each element."),
      {R"(searchsorted(a, v, side="left", sorter=None))",
       "Return, lazily, where each of `v` would go in `a`, which has one axis and is sorted. `a` "
       "is held in memory, an eighth of the budget at a time; each such part takes a pass over "
       "`v`.",
       [](const Array& a, const Array& v, const std::string& side,
          const std::optional<Array>& sorter) { return searchsorted(a, v, {side, sorter}); }},
      {"nonzero(x, /)",
       "Return, for each axis, the indices of the elements that are not zero. `x` is evaluated at "
       "once, for the shape. The result is lazy, and holds a compressed mask of `x`.",
       nonzero},
      {"flatnonzero(a)", "Return `nonzero` of the flattened array.", flatnonzero},
      {"argwhere(a)", "Return the indices that `nonzero` gives, with one row for each element.",
       argwhere},
  };
}

const Catalogued kCatalogued("Sorting and searching", definitions);

}  // namespace

}  // namespace chunkwise
