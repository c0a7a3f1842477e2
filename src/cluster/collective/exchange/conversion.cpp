#include "cluster/collective/exchange/conversion.hpp"

#include <type_traits>
#include <utility>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/half.hpp"

namespace chunkwise::internal::inline collective {

namespace {

template <class T>
constexpr bool kIsInteger = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <class To, class From, class Convert>
void convert_each(MutableBytes out, ByteView values, Convert convert) {
  const auto* from = reinterpret_cast<const From*>(values.data());
  auto* to = reinterpret_cast<To*>(out.data());
  for (std::size_t i = 0; i < values.size() / sizeof(From); ++i) to[i] = convert(from[i]);
}

template <class To, class From>
To converted(From value) {
  if constexpr (kIsInteger<To> && kIsInteger<From>) {
    if (!std::in_range<To>(value)) {
      fail<OverflowError>("{} does not fit {}", value, DType::of<To>().name());
    }
  }
  return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number
}

}  // namespace

void check_storable(DType from, DType to, std::string_view what) {
  if (from == string_)
    fail<TypeError>("{}: strings need a fixed length to pass between ranks", what);
  const bool possible = (from.is_integer() && to.is_integer()) ||
                        (from.is_complex() && to.is_complex()) ||
                        (is_plain(from) && to.is_real() && can_cast_same_kind(from, to));
  if (from != to && !possible) {
    fail<TypeError>("{}: values of {} cannot be stored as {}", what, from.name(), to.name());
  }
}

void convert_values(MutableBytes out, DType to, ByteView values, DType from) {
  visit_dtype(part_type(from), [&]<class From>(From) {
    if (to == float16) {
      convert_each<std::uint16_t, From>(
          out, values, [](From value) { return double_to_half(static_cast<double>(value)); });
      return;
    }
    visit_dtype(part_type(to), [&]<class To>(To) {
      convert_each<To, From>(out, values, [](From value) { return converted<To>(value); });
    });
  });
}

void check_readable(DType from, DType to, std::string_view what) {
  check_storable(to, to, what);
  const bool rounds = is_inexact(from) && is_inexact(to) && can_cast_same_kind(from, to);
  const bool widens = from.is_number() && to.is_number() && promote_types(from, to) == to;
  if (from != to && !rounds && !widens) {
    fail<TypeError>("{} holds {}, which a buffer of {} cannot", what, from.name(), to.name());
  }
}

}  // namespace chunkwise::internal::inline collective
