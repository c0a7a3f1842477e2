// `cast` of graph/node.hpp.

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "graph/complex.hpp"
#include "graph/times.hpp"

namespace chunkwise::internal {

namespace {

NodePtr cast_text(const NodePtr& input, DType dtype) {
  const DType from = input->dtype();
  if (dtype.is_bool()) return call("not_equal", {input, Scalar::zero(from)});
  const DType other = from.is_text() ? dtype : from;
  if (!other.is_text() && !other.is_datetime()) {
    fail<TypeError>("cannot convert {} to {}", from.name(), dtype.name());
  }
  return apply_op({Op::Host, "cast"}, dtype, {input});
}

NodePtr cast_complex(const NodePtr& input, DType dtype) {
  if (dtype.is_bool()) return call("logical_or", {real_part(input), imag_part(input)});
  const DType part = part_type(dtype);
  const NodePtr real = cast(real_part(input), part);
  if (!dtype.is_complex()) return real;
  return complex_of(real, input->dtype().is_complex() ? cast(imag_part(input), part)
                                                      : constant(Scalar::zero(part)));
}

}  // namespace

NodePtr cast(const NodePtr& input, DType dtype) {
  const DType from = input->dtype();
  if (from == dtype) return input;
  if (from.is_text() || dtype.is_text()) return cast_text(input, dtype);
  if (from.is_time() || dtype.is_time()) return cast_time(input, dtype);
  if (from.is_complex() || dtype.is_complex()) return cast_complex(input, dtype);
  return apply_op({Op::Cast}, dtype, {input});
}

}  // namespace chunkwise::internal
