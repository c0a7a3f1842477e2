#include "cluster/collective/exchange/conversion.hpp"

#include <type_traits>
#include <utility>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/coders/value_filters.hpp"

namespace chunkwise::internal::inline collective {

namespace {

void check_integers_fit(ByteView values, DType from, DType to) {
  const std::uint64_t most = UINT64_MAX >> (64 - 8 * to.itemsize() + (to.is_signed() ? 1 : 0));
  const std::int64_t least = to.is_signed() ? -static_cast<std::int64_t>(most) - 1 : 0;
  visit_dtype(from, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      for (const T value :
           std::span(reinterpret_cast<const T*>(values.data()), values.size() / sizeof(T))) {
        if (std::cmp_less(value, least) || std::cmp_greater(value, most)) {
          fail<OverflowError>("{} does not fit {}", value, to.name());
        }
      }
    }
  });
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
  if (from.is_integer() && to.is_integer()) check_integers_fit(values, from, to);
  convert_items(part_type(from), values, part_type(to), out);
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
