// Norms of vectors and matrices.

#include <cmath>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/linalg/decompositions.hpp"

namespace chunkwise::linalg {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

Array as_inexact(std::string_view function, const Array& x) {
  if (!x.dtype().is_number()) refuse_dtype(function, x.dtype());
  return is_inexact(x.dtype()) ? x : x.astype(float64);
}

/// The greatest of `sizes` for a positive `ord`, and else the least.
Array extreme(const Array& sizes, double ord, ReduceOptions options) {
  if (ord < 0) return min(sizes, options);
  options.initial = 0;
  return max(sizes, options);
}

Array norm_of_matrices(const Array& x, const MatrixOrder& ord) {
  const auto values = [&] {
    const Stack a("linalg.matrix_norm", x);
    return a.real_result(singular_values(a));
  };
  if (const auto* name = std::get_if<std::string>(&ord)) {
    if (*name == "fro" || *name == "f") return vector_norm(x, {-2, -1});
    if (*name == "nuc") return sum(values(), {.axis = -1});
    fail<ValueError>("'{}' is no order of a matrix norm", *name);
  }
  const double number = std::get<double>(ord);
  if (std::abs(number) == 2) return extreme(values(), number, {.axis = -1});
  if (std::abs(number) != 1 && !std::isinf(number))
    fail<ValueError>("{} is no order of a matrix norm", number);
  return extreme(sum(abs(x), {.axis = std::isinf(number) ? -1 : -2}), number, {.axis = -1});
}

}  // namespace

Array vector_norm(const Array& x, const Axes& axis, bool keepdims, double ord) {
  const Array values = as_inexact("linalg.vector_norm", x);
  const DType dtype = part_type(values.dtype());
  const ReduceOptions along{.axis = axis, .keepdims = keepdims};
  if (std::isinf(ord)) return extreme(abs(values), ord, along);
  if (ord == 0) return count_nonzero(values, along).astype(dtype);
  if (ord == 1) return sum(abs(values), along);
  // The powers of narrow floats would overflow long before their norm does.
  const Array wide = values.astype(promote_types(values.dtype(), float64));
  if (ord != 2) return pow(sum(pow(abs(wide), ord), along), 1 / ord).astype(dtype);
  const Array squares =
      wide.dtype().is_complex() ? square(real(wide)) + square(imag(wide)) : square(wide);
  return sqrt(sum(squares, along)).astype(dtype);
}

Array matrix_norm(const Array& x, bool keepdims, const MatrixOrder& ord) {
  if (x.ndim() < 2) throw AxisError("linalg.matrix_norm needs an array with at least two axes");
  const Array norms = norm_of_matrices(as_inexact("linalg.matrix_norm", x), ord);
  return keepdims ? expand_dims(norms, {-2, -1}) : norms;
}

namespace {

MatrixOrder order_from(const Argument& ord) {
  if (ord.as<Argument::None>() != nullptr) return "fro";
  if (const auto* name = ord.as<std::string>()) return *name;
  // Python gives a text as a scalar.
  const Scalar given = ord.scalar();
  return given.dtype().is_text() ? MatrixOrder(given.to_string()) : given.as<double>();
}

Array norm(const Array& x, const Argument& ord, const Axes& axis, bool keepdims) {
  const bool has_order = ord.as<Argument::None>() == nullptr;
  if (!has_order && !axis.list()) return vector_norm(x, axis, keepdims);
  const std::int64_t count = axis.list() ? std::ssize(*axis.list()) : x.ndim();
  if (count == 1) {
    const MatrixOrder order = has_order ? order_from(ord) : 2.0;
    if (const auto* name = std::get_if<std::string>(&order))
      fail<ValueError>("'{}' is no order of a vector norm", *name);
    return vector_norm(x, axis, keepdims, std::get<double>(order));
  }
  if (count != 2) fail<ValueError>("linalg.norm takes one axis or two, not {}", count);
  const std::vector<int> axes = axis.list().value_or(std::vector{0, 1});
  const Array norms = matrix_norm(moveaxis(x, axes, {-2, -1}), false, order_from(ord));
  return keepdims ? expand_dims(norms, axes) : norms;
}

std::vector<Definition> definitions() {
  return {
      {"linalg.vector_norm(x, /, *, axis=None, keepdims=False, ord=2)",
       "Return the norm of the vectors along any axes.",
       [](const Array& x, const Axes& axis, bool keepdims, std::optional<double> ord) {
         return vector_norm(x, axis, keepdims, ord.value_or(2));
       }},
      {R"(linalg.matrix_norm(x, /, *, keepdims=False, ord="fro"))",
       "Return the norm of each matrix.",
       [](const Array& x, bool keepdims, const Argument& ord) {
         return matrix_norm(x, keepdims, order_from(ord));
       }},
      {"linalg.norm(x, ord=None, axis=None, keepdims=False)",
       "Return the norm of the vectors along one axis, or of the matrices along two.", norm},
  };
}

const Catalogued kCatalogued("Linear algebra", definitions);

}  // namespace

}  // namespace chunkwise::linalg
