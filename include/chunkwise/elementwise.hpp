#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "chunkwise/array.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

struct FunctionInfo {
  std::string name;
  int arity = 0;
  /// NumPy's name where it differs from the array API's, such as "arccos"; else empty.
  std::string numpy_name;
  /// Python's operator, such as "//"; else empty.
  std::string symbol;
};

/// Every element-wise function that `elementwise` knows.
std::vector<FunctionInfo> elementwise_functions();

/// The lazy result of the function with either of its names, with NumPy's broadcasting and types.
Array elementwise(std::string_view function, const std::vector<Operand>& operands);

Array where(const Operand& condition, const Operand& if_true, const Operand& if_false);
Array clip(const Operand& x, const std::optional<Operand>& min = {},
           const std::optional<Operand>& max = {});
Array astype(const Array& x, DType dtype);
/// Rounds half to even at `decimals` places, as `np.round` does.
Array round(const Array& x, int decimals);
/// The quotient, rounded down, and the remainder.
std::vector<Array> divmod(const Operand& x, const Operand& y);
/// By default, infinities become the largest numbers of the dtype.
Array nan_to_num(const Array& x, const Operand& nan = 0.0,
                 const std::optional<Operand>& posinf = {},
                 const std::optional<Operand>& neginf = {});

template <class X, class Y>
concept EitherIsArray = (std::is_same_v<X, Array> && std::is_convertible_v<Y, Operand>) ||
                        (std::is_same_v<Y, Array> && std::is_convertible_v<X, Operand>);

// clang-format off
inline Array abs(const Array& x) { return elementwise("abs", {x}); }
inline Array acos(const Array& x) { return elementwise("acos", {x}); }
inline Array acosh(const Array& x) { return elementwise("acosh", {x}); }
inline Array angle(const Array& x) { return elementwise("angle", {x}); }
inline Array asin(const Array& x) { return elementwise("asin", {x}); }
inline Array asinh(const Array& x) { return elementwise("asinh", {x}); }
inline Array atan(const Array& x) { return elementwise("atan", {x}); }
inline Array atanh(const Array& x) { return elementwise("atanh", {x}); }
inline Array bitwise_invert(const Array& x) { return elementwise("bitwise_invert", {x}); }
inline Array cbrt(const Array& x) { return elementwise("cbrt", {x}); }
inline Array ceil(const Array& x) { return elementwise("ceil", {x}); }
inline Array conj(const Array& x) { return elementwise("conj", {x}); }
inline Array cos(const Array& x) { return elementwise("cos", {x}); }
inline Array cosh(const Array& x) { return elementwise("cosh", {x}); }
inline Array deg2rad(const Array& x) { return elementwise("deg2rad", {x}); }
inline Array exp(const Array& x) { return elementwise("exp", {x}); }
inline Array exp2(const Array& x) { return elementwise("exp2", {x}); }
inline Array expm1(const Array& x) { return elementwise("expm1", {x}); }
inline Array floor(const Array& x) { return elementwise("floor", {x}); }
inline Array imag(const Array& x) { return elementwise("imag", {x}); }
inline Array isfinite(const Array& x) { return elementwise("isfinite", {x}); }
inline Array isinf(const Array& x) { return elementwise("isinf", {x}); }
inline Array isnan(const Array& x) { return elementwise("isnan", {x}); }
inline Array isnat(const Array& x) { return elementwise("isnat", {x}); }
inline Array log(const Array& x) { return elementwise("log", {x}); }
inline Array log10(const Array& x) { return elementwise("log10", {x}); }
inline Array log1p(const Array& x) { return elementwise("log1p", {x}); }
inline Array log2(const Array& x) { return elementwise("log2", {x}); }
inline Array logical_not(const Array& x) { return elementwise("logical_not", {x}); }
inline Array negative(const Array& x) { return elementwise("negative", {x}); }
inline Array positive(const Array& x) { return elementwise("positive", {x}); }
inline Array rad2deg(const Array& x) { return elementwise("rad2deg", {x}); }
inline Array real(const Array& x) { return elementwise("real", {x}); }
inline Array reciprocal(const Array& x) { return elementwise("reciprocal", {x}); }
inline Array rint(const Array& x) { return elementwise("rint", {x}); }
inline Array round(const Array& x) { return elementwise("round", {x}); }
inline Array sign(const Array& x) { return elementwise("sign", {x}); }
inline Array signbit(const Array& x) { return elementwise("signbit", {x}); }
inline Array sin(const Array& x) { return elementwise("sin", {x}); }
inline Array sinh(const Array& x) { return elementwise("sinh", {x}); }
inline Array sqrt(const Array& x) { return elementwise("sqrt", {x}); }
inline Array square(const Array& x) { return elementwise("square", {x}); }
inline Array tan(const Array& x) { return elementwise("tan", {x}); }
inline Array tanh(const Array& x) { return elementwise("tanh", {x}); }
inline Array trunc(const Array& x) { return elementwise("trunc", {x}); }

inline Array add(const Operand& x, const Operand& y) { return elementwise("add", {x, y}); }
inline Array atan2(const Operand& x, const Operand& y) { return elementwise("atan2", {x, y}); }
inline Array bitwise_and(const Operand& x, const Operand& y) { return elementwise("bitwise_and", {x, y}); }
inline Array bitwise_left_shift(const Operand& x, const Operand& y) { return elementwise("bitwise_left_shift", {x, y}); }
inline Array bitwise_or(const Operand& x, const Operand& y) { return elementwise("bitwise_or", {x, y}); }
inline Array bitwise_right_shift(const Operand& x, const Operand& y) { return elementwise("bitwise_right_shift", {x, y}); }
inline Array bitwise_xor(const Operand& x, const Operand& y) { return elementwise("bitwise_xor", {x, y}); }
inline Array copysign(const Operand& x, const Operand& y) { return elementwise("copysign", {x, y}); }
inline Array divide(const Operand& x, const Operand& y) { return elementwise("divide", {x, y}); }
inline Array equal(const Operand& x, const Operand& y) { return elementwise("equal", {x, y}); }
inline Array floor_divide(const Operand& x, const Operand& y) { return elementwise("floor_divide", {x, y}); }
inline Array fmax(const Operand& x, const Operand& y) { return elementwise("fmax", {x, y}); }
inline Array fmin(const Operand& x, const Operand& y) { return elementwise("fmin", {x, y}); }
inline Array fmod(const Operand& x, const Operand& y) { return elementwise("fmod", {x, y}); }
inline Array greater(const Operand& x, const Operand& y) { return elementwise("greater", {x, y}); }
inline Array greater_equal(const Operand& x, const Operand& y) { return elementwise("greater_equal", {x, y}); }
inline Array hypot(const Operand& x, const Operand& y) { return elementwise("hypot", {x, y}); }
inline Array less(const Operand& x, const Operand& y) { return elementwise("less", {x, y}); }
inline Array less_equal(const Operand& x, const Operand& y) { return elementwise("less_equal", {x, y}); }
inline Array logaddexp(const Operand& x, const Operand& y) { return elementwise("logaddexp", {x, y}); }
inline Array logical_and(const Operand& x, const Operand& y) { return elementwise("logical_and", {x, y}); }
inline Array logical_or(const Operand& x, const Operand& y) { return elementwise("logical_or", {x, y}); }
inline Array logical_xor(const Operand& x, const Operand& y) { return elementwise("logical_xor", {x, y}); }
inline Array maximum(const Operand& x, const Operand& y) { return elementwise("maximum", {x, y}); }
inline Array minimum(const Operand& x, const Operand& y) { return elementwise("minimum", {x, y}); }
inline Array multiply(const Operand& x, const Operand& y) { return elementwise("multiply", {x, y}); }
inline Array nextafter(const Operand& x, const Operand& y) { return elementwise("nextafter", {x, y}); }
inline Array not_equal(const Operand& x, const Operand& y) { return elementwise("not_equal", {x, y}); }
inline Array pow(const Operand& x, const Operand& y) { return elementwise("pow", {x, y}); }
inline Array remainder(const Operand& x, const Operand& y) { return elementwise("remainder", {x, y}); }
inline Array subtract(const Operand& x, const Operand& y) { return elementwise("subtract", {x, y}); }

// These follow Python: / is true division, and % takes the sign of the divisor.
template <class X, class Y> requires EitherIsArray<X, Y> Array operator+(const X& x, const Y& y) { return add(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator-(const X& x, const Y& y) { return subtract(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator*(const X& x, const Y& y) { return multiply(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator/(const X& x, const Y& y) { return divide(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator%(const X& x, const Y& y) { return remainder(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator&(const X& x, const Y& y) { return bitwise_and(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator|(const X& x, const Y& y) { return bitwise_or(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator^(const X& x, const Y& y) { return bitwise_xor(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator<<(const X& x, const Y& y) { return bitwise_left_shift(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator>>(const X& x, const Y& y) { return bitwise_right_shift(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator==(const X& x, const Y& y) { return equal(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator!=(const X& x, const Y& y) { return not_equal(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator<(const X& x, const Y& y) { return less(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator<=(const X& x, const Y& y) { return less_equal(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator>(const X& x, const Y& y) { return greater(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator>=(const X& x, const Y& y) { return greater_equal(x, y); }
// These act on each element, so both sides of && and || are always worked out.
template <class X, class Y> requires EitherIsArray<X, Y> Array operator&&(const X& x, const Y& y) { return logical_and(x, y); }
template <class X, class Y> requires EitherIsArray<X, Y> Array operator||(const X& x, const Y& y) { return logical_or(x, y); }
inline Array operator!(const Array& x) { return logical_not(x); }

inline Array operator-(const Array& x) { return negative(x); }
inline Array operator+(const Array& x) { return positive(x); }
inline Array operator~(const Array& x) { return bitwise_invert(x); }

inline Array& operator+=(Array& x, const Operand& y) { x.update("add", y); return x; }
inline Array& operator-=(Array& x, const Operand& y) { x.update("subtract", y); return x; }
inline Array& operator*=(Array& x, const Operand& y) { x.update("multiply", y); return x; }
inline Array& operator/=(Array& x, const Operand& y) { x.update("divide", y); return x; }
inline Array& operator%=(Array& x, const Operand& y) { x.update("remainder", y); return x; }
inline Array& operator&=(Array& x, const Operand& y) { x.update("bitwise_and", y); return x; }
inline Array& operator|=(Array& x, const Operand& y) { x.update("bitwise_or", y); return x; }
inline Array& operator^=(Array& x, const Operand& y) { x.update("bitwise_xor", y); return x; }
inline Array& operator<<=(Array& x, const Operand& y) { x.update("bitwise_left_shift", y); return x; }
inline Array& operator>>=(Array& x, const Operand& y) { x.update("bitwise_right_shift", y); return x; }

// `a[key] += y` writes to `a`. These give nothing, since `x` may hold the values from before.
inline void operator+=(Array&& x, const Operand& y) { std::move(x).update("add", y); }
inline void operator-=(Array&& x, const Operand& y) { std::move(x).update("subtract", y); }
inline void operator*=(Array&& x, const Operand& y) { std::move(x).update("multiply", y); }
inline void operator/=(Array&& x, const Operand& y) { std::move(x).update("divide", y); }
inline void operator%=(Array&& x, const Operand& y) { std::move(x).update("remainder", y); }
inline void operator&=(Array&& x, const Operand& y) { std::move(x).update("bitwise_and", y); }
inline void operator|=(Array&& x, const Operand& y) { std::move(x).update("bitwise_or", y); }
inline void operator^=(Array&& x, const Operand& y) { std::move(x).update("bitwise_xor", y); }
inline void operator<<=(Array&& x, const Operand& y) { std::move(x).update("bitwise_left_shift", y); }
inline void operator>>=(Array&& x, const Operand& y) { std::move(x).update("bitwise_right_shift", y); }
// clang-format on

}  // namespace chunkwise
#pragma GCC visibility pop
