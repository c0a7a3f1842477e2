#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace chunkwise::internal {

/// The value of a float16, given by its bits.
inline double half_to_double(std::uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const std::uint64_t fraction = bits & 0x3FF;
  const double size = exponent == 0x1F
                          ? std::bit_cast<double>(std::uint64_t{0x7FF} << 52 | fraction << 42)
                          : std::ldexp(static_cast<double>(fraction + (exponent == 0 ? 0 : 0x400)),
                                       std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

/// The bits of the nearest float16; ties go to the even one.
inline std::uint16_t double_to_half(double value) {
  constexpr double kRoundsToInfinity = 65520;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::abs(value);
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | 0x7E00);
  if (size >= kRoundsToInfinity) return static_cast<std::uint16_t>(sign | 0x7C00);
  const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
  // The leading one of a normal number, and any carry from rounding, add to the exponent's field.
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<std::uint16_t>(sign | (((exponent + 14) << 10) + steps));
}

}  // namespace chunkwise::internal
