#include "format/fill_attribute.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string_view>

#include "chunkwise/error.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
// Eight bytes make ten digits of six bits, one of four, and a '='.
constexpr int kWholeDigits = 10;

}  // namespace

std::optional<Scalar> read_fill_attribute(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  const std::string text = value.is_string() ? value.get<std::string>() : "";
  if (text.size() != kWholeDigits + 2 || text.find_first_not_of(kDigits) != kWholeDigits + 1 ||
      text.back() != '=') {
    return json_number(value);
  }
  std::uint64_t bits = 0;
  for (int i = 0; i < kWholeDigits; ++i) bits = bits << 6 | kDigits.find(text[i]);
  bits = bits << 4 | kDigits.find(text[kWholeDigits]) >> 2;
  return std::bit_cast<double>(__builtin_bswap64(bits));
}

std::string base64_fill_attribute(double value) {
  std::uint64_t bits = __builtin_bswap64(std::bit_cast<std::uint64_t>(value));
  std::string text;
  for (int i = 0; i <= kWholeDigits; ++i, bits <<= 6) text += kDigits[bits >> 58];
  return text + '=';
}

std::optional<Scalar> exactly_as(const Scalar& number, DType dtype) {
  try {
    const Scalar value = number.cast(dtype);
    if (value.as<double>() == number.as<double>()) return value;
  } catch (const Error&) {  // Out of range, or NaN for an integer
  }
  return std::nullopt;
}

}  // namespace chunkwise::internal
