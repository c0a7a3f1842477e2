#include "runtime/kernels/host_loops.hpp"

#include <algorithm>
#include <complex>
#include <cstring>
#include <limits>
#include <map>

#include "base/text.hpp"
#include "chunkwise/scalar.hpp"
#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

const std::byte* element(const HostCall& call, int input, std::int64_t i) {
  return static_cast<const std::byte*>(call.inputs[input]) + i * call.operand.itemsize();
}

std::byte* result(const HostCall& call, std::int64_t i) {
  return static_cast<std::byte*>(call.output) + i * call.result.itemsize();
}

void convert(const HostCall& call) {
  const std::size_t size = call.result.itemsize();
  const bool only_resizes = call.operand.is_text() && call.operand.kind() == call.result.kind();
  if (only_resizes) std::memset(call.output, 0, call.count * size);
  for (std::int64_t i = 0; i < call.count; ++i) {
    if (only_resizes) {
      std::memcpy(result(call, i), element(call, 0, i), std::min(size, call.operand.itemsize()));
    } else {
      const Scalar value = Scalar::from_bytes(call.operand, element(call, 0, i));
      std::memcpy(result(call, i), value.cast(call.result).bytes(), size);
    }
  }
}

void choose(const HostCall& call) {
  const auto* conditions = static_cast<const std::uint8_t*>(call.inputs[0]);
  for (std::int64_t i = 0; i < call.count; ++i) {
    std::memcpy(result(call, i), element(call, conditions[i] != 0 ? 1 : 2, i),
                call.result.itemsize());
  }
}

/// By code points, which is also the order of UTF-8's bytes.
int compare_strings(DType dtype, const std::byte* x, const std::byte* y) {
  const int bytewise = std::memcmp(x, y, dtype.itemsize());
  if (bytewise == 0 || dtype.kind() == DType::Kind::Bytes) return bytewise;
  if (dtype == string_) {
    return interned_string(load_little<StringHandle>(x))
        .compare(interned_string(load_little<StringHandle>(y)));
  }
  for (; load_little<char32_t>(x) == load_little<char32_t>(y); x += sizeof(char32_t))
    y += sizeof(char32_t);
  return load_little<char32_t>(x) < load_little<char32_t>(y) ? -1 : 1;
}

void compare(const HostCall& call) {
  for (std::int64_t i = 0; i < call.count; ++i) {
    const int order = compare_strings(call.operand, element(call, 0, i), element(call, 1, i));
    *result(call, i) = static_cast<std::byte>(std::clamp(order, -1, 1));
  }
}

/// As in NumPy, small whole powers are products, which keeps those of whole numbers exact.
template <class T>
std::complex<T> power(std::complex<T> base, std::complex<T> exponent) {
  using Complex = std::complex<T>;
  constexpr T kNan = std::numeric_limits<T>::quiet_NaN();
  constexpr T kMostProducts = 100;
  if (exponent == Complex()) return 1;
  if (base == Complex()) return exponent.real() > 0 ? Complex() : Complex(kNan, kNan);
  const T times = std::abs(exponent.real());
  if (exponent.imag() != 0 || times >= kMostProducts || times != std::floor(times)) {
    return std::pow(base, exponent);
  }
  const auto multiply = [](Complex x, Complex y) {
    return Complex(x.real() * y.real() - x.imag() * y.imag(),
                   x.real() * y.imag() + x.imag() * y.real());
  };
  auto bits = static_cast<unsigned>(times);
  for (; bits % 2 == 0; bits /= 2) base = multiply(base, base);
  Complex product = base;
  while ((bits /= 2) != 0) {
    base = multiply(base, base);
    if (bits % 2 != 0) product = multiply(product, base);
  }
  return exponent.real() < 0 ? T{1} / product : product;
}

template <class T>
void complex_math(const HostCall& call) {
  using Complex = std::complex<T>;
  // clang-format off
  static const std::map<std::string_view, Complex (*)(Complex)> functions{
      {"acos", [](Complex z) { return std::acos(z); }}, {"acosh", [](Complex z) { return std::acosh(z); }},
      {"asin", [](Complex z) { return std::asin(z); }}, {"asinh", [](Complex z) { return std::asinh(z); }},
      {"atan", [](Complex z) { return std::atan(z); }}, {"atanh", [](Complex z) { return std::atanh(z); }},
      {"cos", [](Complex z) { return std::cos(z); }},   {"cosh", [](Complex z) { return std::cosh(z); }},
      {"sin", [](Complex z) { return std::sin(z); }},   {"sinh", [](Complex z) { return std::sinh(z); }},
      {"tan", [](Complex z) { return std::tan(z); }},   {"tanh", [](Complex z) { return std::tanh(z); }},
      {"log", [](Complex z) { return std::log(z); }},   {"sqrt", [](Complex z) { return std::sqrt(z); }},
  };
  // clang-format on
  const auto function = call.name == "pow" ? nullptr : functions.at(call.name);
  for (std::int64_t i = 0; i < call.count; ++i) {
    const auto z = load_little<Complex>(element(call, 0, i));
    const Complex value =
        function ? function(z) : power(z, load_little<Complex>(element(call, 1, i)));
    std::memcpy(result(call, i), &value, sizeof(value));
  }
}

}  // namespace

void run_host_loop(const HostCall& call) {
  auto* loop = call.operand == complex64 ? complex_math<float> : complex_math<double>;
  if (call.name == "cast") loop = convert;
  if (call.name == "where") loop = choose;
  if (call.name == "compare") loop = compare;
  loop(call);
}

}  // namespace chunkwise::internal
