#include "lang/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

#include "chunkwise/elementwise.hpp"
#include "chunkwise/error.hpp"

namespace chunkwise::internal {

namespace {

__extension__ using Wide = __int128;

bool is_float(const Scalar& number) {
  return number.dtype().is_float() && !number.is_huge_integer();
}

Wide widened(const Scalar& number) {
  if (number.is_huge_integer()) return static_cast<Wide>(number.as<double>());
  return number.dtype() == uint64 ? Wide{number.as<std::uint64_t>()} : number.as<std::int64_t>();
}

Scalar narrowed(Wide value) {
  if (value >= 0 && value <= UINT64_MAX) return static_cast<std::uint64_t>(value);
  if (value < 0 && value >= INT64_MIN) return static_cast<std::int64_t>(value);
  return Scalar::huge_integer(static_cast<double>(value));
}

std::optional<double> on_floats(std::string_view symbol, double x, double y) {
  if (symbol == "+") return x + y;
  if (symbol == "-") return x - y;
  if (symbol == "*") return x * y;
  if (symbol == "/") return x / y;
  if (symbol == "**") return std::pow(x, y);
  if (symbol == "<<") return x * std::exp2(y);
  const double truncated = std::fmod(x, y);
  const double rest = truncated != 0 && (truncated < 0) != (y < 0) ? truncated + y : truncated;
  if (symbol == "%") return rest;
  if (symbol == "//") return std::round((x - rest) / y);
  return {};
}

std::optional<Scalar> on_complex(std::string_view symbol, std::complex<double> x,
                                 std::complex<double> y) {
  if (symbol == "+") return x + y;
  if (symbol == "-") return x - y;
  if (symbol == "*") return x * y;
  if (symbol == "/" && y == 0.0) throw ValueError("division by zero");
  if (symbol == "/") return x / y;
  if (symbol != "**") return {};
  // The engine's powers are exact where Python's are.
  return elementwise("pow", {x, y}).item<std::complex<double>>();
}

/// The caller has made sure that the result fits `Wide`.
std::optional<Wide> on_integers(std::string_view symbol, Wide x, Wide y) {
  constexpr int kBits = 127;
  if (symbol == "+") return x + y;
  if (symbol == "-") return x - y;
  if (symbol == "*") return x * y;
  if (symbol == "&") return x & y;
  if (symbol == "|") return x | y;
  if (symbol == "^") return x ^ y;
  if (symbol == "<<") return x << std::min<Wide>(y, kBits);
  if (symbol == ">>") return x >> std::min<Wide>(y, kBits);
  if (symbol == "**") {
    // Only 0, 1 and -1 have higher powers that fit, and those repeat.
    Wide power = 1;
    for (Wide left = y > kBits ? 2 + y % 2 : y; left > 0; --left) power *= x;
    return power;
  }
  if (symbol != "%" && symbol != "//") return {};
  const Wide rest = (x % y + y) % y;
  return symbol == "%" ? rest : (x - rest) / y;
}

}  // namespace

std::optional<Scalar> apply_to_numbers(std::string_view symbol,
                                       const std::vector<Argument>& values) {
  const auto is_plain = [](const Argument& value) {
    return value.as<Scalar>() != nullptr && value.scalar().is_weak();
  };
  if (!std::ranges::all_of(values, is_plain)) return {};
  Scalar x = values.front().scalar();
  Scalar y = values.back().scalar();
  if (x.dtype().is_complex() || y.dtype().is_complex()) {
    const auto last = y.as<std::complex<double>>();
    if (values.size() == 2) return on_complex(symbol, x.as<std::complex<double>>(), last);
    return symbol == "~" ? std::nullopt : std::optional<Scalar>(symbol == "-" ? -last : last);
  }
  if (values.size() == 1) {
    if (symbol == "~" && y.dtype().is_bool()) return {};
    x = symbol == "+" ? 1 : -1;
    symbol = symbol == "~" ? "^" : "*";
  }
  const bool is_bitwise = symbol.find_first_of("&|^<>") != std::string_view::npos;
  const bool has_float = is_float(x) || is_float(y);
  if (is_bitwise && (has_float || (x.dtype().is_bool() && y.dtype().is_bool()))) return {};
  const auto real_y = y.as<double>();
  if (real_y == 0 && (symbol.starts_with('/') || symbol == "%"))
    throw ValueError("division by zero");
  if (real_y < 0 && (symbol == "<<" || symbol == ">>")) throw ValueError("negative shift count");

  const std::optional<double> real = on_floats(symbol, x.as<double>(), real_y);
  if (real && (has_float || symbol == "/" || (symbol == "**" && real_y < 0))) return *real;
  // Of the integers beyond 64 bits, the one in `2**64 - 1` is taken to be exact.
  const auto is_inexact = [](const Scalar& n) {
    return n.is_huge_integer() && n.as<double>() != 0x1p64;
  };
  const bool is_huge = is_inexact(x) || is_inexact(y) || std::abs(real.value_or(0)) > 0x1p120;
  if (is_huge && !has_float && real) {
    // Beyond 64 bits an integer is only as exact as a double, so it must stay beyond them.
    if (std::abs(*real) <= 0x1p64) throw OverflowError("integers this large are not exact");
    return Scalar::huge_integer(*real);
  }
  if (is_huge || has_float) return {};
  const std::optional<Wide> exact = on_integers(symbol, widened(x), widened(y));
  return exact ? std::optional(narrowed(*exact)) : std::nullopt;
}

}  // namespace chunkwise::internal
