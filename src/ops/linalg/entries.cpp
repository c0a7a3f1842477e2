// The functions of `linalg` that only pick and combine entries: diagonals, traces and products.

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/linalg.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/matrices.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"

namespace chunkwise::linalg {

using namespace internal;  // NOLINT(google-build-using-namespace)

Array diagonal(const Array& x, std::int64_t offset) {
  if (x.ndim() < 2) throw ValueError("a diagonal needs an array with at least two axes");
  const NodePtr node = node_of(x);
  const int axis = node->rank() - 2;
  const std::int64_t rows = node->shape()[axis];
  const std::int64_t columns = node->shape().back();
  const std::int64_t row = -std::clamp<std::int64_t>(offset, -rows, 0);
  const std::int64_t column = std::clamp<std::int64_t>(offset, 0, columns);
  IndexMap map = IndexMap::identity(node->shape());
  map.shape.pop_back();
  map.shape.back() = std::min(rows - row, columns - column);
  if (product(map.shape) == 0) return make_array(filled(map.shape, Scalar::zero(x.dtype())));
  map.axes[axis] = {axis, Run{row, 1, map.shape.back()}};
  map.axes[axis + 1] = {axis, Run{column, 1, map.shape.back()}};
  return make_array(view(node, map));
}

Array trace(const Array& x, std::int64_t offset, std::optional<DType> dtype) {
  return sum(diagonal(x, offset), {.axis = -1, .dtype = dtype});
}

Array cross(const Array& a, const Array& b, int axis) {
  const auto vectors_of = [&](const Array& x) {
    const Array vectors = moveaxis(x, {axis}, {-1});
    if (vectors.shape().back() != 3) {
      fail<ValueError>("linalg.cross needs vectors of 3 elements, not {}", vectors.shape().back());
    }
    return vectors;
  };
  const Array left = vectors_of(a);
  const Array right = vectors_of(b);
  const auto term = [&](int first, int second) {
    return left[{ellipsis, first}] * right[{ellipsis, second}];
  };
  return stack({term(1, 2) - term(2, 1), term(2, 0) - term(0, 2), term(0, 1) - term(1, 0)}, axis);
}

namespace {

Array outer_of_vectors(const Array& a, const Array& b) {
  if (a.ndim() != 1 || b.ndim() != 1) {
    fail<ValueError>("linalg.outer needs one-dimensional arrays, not the shapes {} and {}",
                     to_string(Coords(a.shape())), to_string(Coords(b.shape())));
  }
  return outer(a, b);
}

std::vector<Definition> definitions() {
  return {
      {"linalg.diagonal(x, /, *, offset=0)", "Return a diagonal of each matrix.", diagonal},
      {"linalg.trace(x, /, *, offset=0, dtype=None)", "Sum a diagonal of each matrix.", trace},
      {"linalg.cross(x1, x2, /, *, axis=-1)",
       "Return the cross products of the vectors of 3 elements along `axis`.", cross},
      {"linalg.outer(x1, x2, /)", "Return the outer product of two vectors.", outer_of_vectors},
  };
}

const Catalogued kCatalogued("Linear algebra", definitions);

}  // namespace

}  // namespace chunkwise::linalg
