// Element-wise functions, expression strings, views, reductions, sorting and products.

#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/expr.hpp"
#include "chunkwise/linalg.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/reductions.hpp"
#include "chunkwise/repetition.hpp"
#include "chunkwise/sets.hpp"
#include "chunkwise/sorting.hpp"

namespace bindings {

namespace {

using cw::Array;
using std::optional;
using std::string;
using std::vector;

vector<std::tuple<string, int, string>> elementwise_functions() {
  vector<std::tuple<string, int, string>> rows;
  for (const auto& info : cw::elementwise_functions()) {
    rows.emplace_back(info.name, info.arity, info.numpy_name);
  }
  return rows;
}

Array expr(std::string_view text, const vector<std::pair<string, cw::Operand>>& operands) {
  return cw::expr(text, cw::Operands(operands.begin(), operands.end()));
}

Array reduce(std::string_view name, const Array& a, const cw::Axes& axis, bool keepdims,
             optional<cw::DType> dtype, double correction, const optional<Array>& where,
             const optional<cw::Scalar>& initial) {
  return cw::reduce(name, a, {axis, keepdims, dtype, correction, where, initial});
}

Array quantile(const Array& a, const cw::Operand& q, const cw::Axes& axis, bool keepdims,
               const string& method, bool skip_nan) {
  const cw::QuantileOptions options{axis, keepdims, method};
  return skip_nan ? cw::nanquantile(a, q, options) : cw::quantile(a, q, options);
}

Array scan(const Array& a, optional<int> axis, optional<cw::DType> dtype, bool include_initial,
           bool multiply) {
  const cw::ScanOptions options{axis, dtype, include_initial};
  return multiply ? cw::cumulative_prod(a, options) : cw::cumulative_sum(a, options);
}

std::pair<Array, Array> histogram(const Array& a, const cw::Operand& bins,
                                  const optional<std::pair<cw::Scalar, cw::Scalar>>& range,
                                  const optional<Array>& weights, bool density) {
  const cw::Histogram result = cw::histogram(a, {bins, range, weights, density});
  return {result.counts, result.edges};
}

Array sort(const Array& a, optional<int> axis, bool descending) {
  return cw::sort(a, {axis, descending});
}

Array argsort(const Array& a, optional<int> axis, bool descending) {
  return cw::argsort(a, {axis, descending});
}

Array searchsorted(const Array& table, const Array& values, const string& side,
                   const optional<Array>& sorter) {
  return cw::searchsorted(table, values, {side, sorter});
}

vector<Array> unique(const Array& a, bool index, bool inverse, bool counts, bool equal_nan) {
  const cw::Unique found = cw::unique(a, {index, inverse, counts, equal_nan});
  std::vector parts{found.values};
  for (const optional<Array>& part : {found.indices, found.inverse_indices, found.counts}) {
    if (part) parts.push_back(*part);
  }
  return parts;
}

void bind_sorting(nb::module_& module) {
  module.def("sort", sort, kWithoutGil);
  module.def("argsort", argsort, kWithoutGil);
  module.def("searchsorted", searchsorted, kWithoutGil);
  module.def("take_along_axis", cw::take_along_axis, kWithoutGil);
  module.def("nonzero", cw::nonzero, kWithoutGil);
  module.def("isin", cw::isin, kWithoutGil);
  module.def("unique", unique, kWithoutGil);
}

void bind_views(nb::module_& module) {
  module.def("permute_dims", cw::permute_dims, kWithoutGil);
  module.def("matrix_transpose", cw::matrix_transpose, kWithoutGil);
  module.def("swapaxes", cw::swapaxes, kWithoutGil);
  module.def("moveaxis", cw::moveaxis, kWithoutGil);
  module.def("flip", cw::flip, kWithoutGil);
  module.def("squeeze", cw::squeeze, kWithoutGil);
  module.def("expand_dims", cw::expand_dims, kWithoutGil);
  module.def("reshape", cw::reshape, kWithoutGil);
  module.def("broadcast_to", cw::broadcast_to, kWithoutGil);
  module.def("sliding_window_view", cw::sliding_window_view, kWithoutGil);
  module.def("concat", cw::concat, kWithoutGil);
  module.def("stack", cw::stack, kWithoutGil);
  module.def("roll", cw::roll, kWithoutGil);
  module.def("take", cw::take, kWithoutGil);
  module.def("diff", cw::diff, kWithoutGil);
  module.def("pad", cw::pad, kWithoutGil);
  module.def("repeat", cw::repeat, kWithoutGil);
  module.def("tile", cw::tile, kWithoutGil);
  module.def("unstack", cw::unstack, kWithoutGil);
  module.def("broadcast_shapes", cw::broadcast_shapes, kWithoutGil);
  module.def("broadcast_arrays", cw::broadcast_arrays, kWithoutGil);
}

void bind_products(nb::module_& module) {
  using Axes = const vector<int>&;
  module.def("matmul", cw::matmul, kWithoutGil);
  module.def("tensordot", nb::overload_cast<const Array&, const Array&, int>(cw::tensordot),
             kWithoutGil);
  module.def("tensordot_axes",
             nb::overload_cast<const Array&, const Array&, Axes, Axes>(cw::tensordot), kWithoutGil);
  module.def("vecdot", cw::vecdot, kWithoutGil);
  module.def("outer", cw::outer, kWithoutGil);
  module.def("einsum", cw::einsum, kWithoutGil);
}

}  // namespace

void bind_operations(nb::module_& module) {
  module.def("elementwise_functions", elementwise_functions);
  module.def("elementwise", cw::elementwise, kWithoutGil);
  module.def("where", cw::where, kWithoutGil);
  module.def("clip", cw::clip, kWithoutGil);
  module.def("round", nb::overload_cast<const Array&, int>(cw::round), kWithoutGil);
  module.def("expr", expr, kWithoutGil);

  module.def("reduction_names", cw::reduction_names);
  module.def("reduce", reduce, kWithoutGil);
  module.def("quantile", quantile, kWithoutGil);
  module.def("scan", scan, kWithoutGil);
  module.def("histogram", histogram, kWithoutGil);
  module.def("group_reduce", cw::group_reduce, kWithoutGil);
  module.def("coarsen", cw::coarsen, kWithoutGil);

  bind_sorting(module);
  bind_views(module);
  bind_products(module);
}

}  // namespace bindings
