#include "chunkwise/scalar.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "base/dtypes.hpp"
#include "base/fail.hpp"

namespace chunkwise {

namespace {

using internal::fail;

template <class To, class From>
To to_integer(From value, const Scalar& scalar) {
  if constexpr (std::is_floating_point_v<From>) {
    if (std::isnan(value)) fail<ValueError>("cannot convert float NaN to integer");
    const double whole = std::trunc(static_cast<double>(value));
    const double end = std::ldexp(1.0, std::numeric_limits<To>::digits);
    if (!scalar.is_huge_integer() && whole >= (std::is_signed_v<To> ? -end : 0.0) && whole < end) {
      return static_cast<To>(whole);
    }
  } else if (!scalar.is_weak() || std::in_range<To>(+value)) {
    return static_cast<To>(value);
  }
  fail<OverflowError>("{} is out of bounds for {}", scalar.to_string(), DType::of<To>().name());
}

template <class Visitor>
auto visit_value(const Scalar& scalar, Visitor visit) {
  return internal::visit_dtype(scalar.dtype(), [&](auto value) {
    std::memcpy(&value, scalar.bytes(), sizeof(value));
    return visit(value);
  });
}

}  // namespace

Scalar Scalar::huge_integer(double value) {
  Scalar scalar(value);
  scalar.huge_ = true;
  return scalar;
}

Scalar Scalar::from_bytes(DType dtype, const void* bytes) {
  Scalar scalar;
  scalar.dtype_ = dtype;
  scalar.weak_ = false;
  std::memcpy(&scalar.bits_, bytes, dtype.itemsize());
  if (dtype.is_bool()) scalar.bits_ = scalar.bits_ != 0 ? 1 : 0;
  return scalar;
}

Scalar Scalar::cast(DType dtype) const {
  if (dtype == dtype_) return from_bytes(dtype, bytes());
  return visit_value(*this, [&](auto value) {
    return internal::visit_dtype(dtype, [&]<class To>(To converted) {
      if constexpr (std::is_same_v<To, bool>) {
        converted = value != 0;
      } else if constexpr (std::is_integral_v<To>) {
        converted = to_integer<To>(value, *this);
      } else {
        // NumPy takes a Python integer to float32 by way of a double.
        converted = weak_ ? static_cast<To>(static_cast<double>(value)) : static_cast<To>(value);
      }
      return from_bytes(dtype, &converted);
    });
  });
}

std::string Scalar::to_string() const {
  return visit_value(*this, [](auto value) { return fmt::format("{}", value); });
}

}  // namespace chunkwise
