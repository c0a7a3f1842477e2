#include "chunkwise/sorting.hpp"

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/manipulation.hpp"
#include "ops/sort/pick.hpp"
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

Array take_along_axis(const Array& a, const Array& indices, std::optional<int> axis) {
  const Array from = axis ? a : reshape(a, {-1});
  const int along = normalize_axis(axis.value_or(0), from.ndim());
  if (!indices.dtype().is_integer()) {
    fail<IndexError>("indices must be integers, not {}", indices.dtype().name());
  }
  if (indices.ndim() != from.ndim()) {
    fail<ValueError>("indices must have as many axes as the array: {}, not {}", from.ndim(),
                     indices.ndim());
  }
  Coords values_shape = from.shape();
  Coords shape = indices.shape();
  Dims index_dims = indices.dims();
  if (!index_dims.empty()) index_dims[along].clear();
  for (int i = 0; i < shape.size(); ++i) {
    if (i == along) continue;
    if (shape[i] != values_shape[i] && shape[i] != 1 && values_shape[i] != 1) {
      fail<IndexError>("shape mismatch: indices of shape {} do not broadcast to an array of {}",
                       to_string(Coords(indices.shape())), to_string(Coords(from.shape())));
    }
    shape[i] = values_shape[i] = shape[i] == 1 ? values_shape[i] : shape[i];
  }
  return make_array(picked(broadcast(node_of(from), values_shape),
                           broadcast(cast(node_of(indices), int64), shape), along),
                    checked_dims(merge_dims(from.dims(), index_dims, shape.size()), shape.size()),
                    typed_attrs(from));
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

}  // namespace chunkwise
