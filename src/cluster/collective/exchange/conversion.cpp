#include "cluster/collective/exchange/conversion.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <type_traits>
#include <utility>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "codec/coders/value_filters.hpp"
#include "format/conventions/cf.hpp"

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

template <class T>
void pack_floats(std::span<T> out, std::span<const double> values, const Packing& packing) {
  std::vector<T> markers;
  for (const Scalar& marker : packing.markers) markers.push_back(marker.as<T>());
  // Both bounds are exact as doubles, as the greatest 64-bit integer is not.
  const auto least = static_cast<double>(std::numeric_limits<T>::min());
  const double beyond = std::ldexp(1.0, std::numeric_limits<T>::digits);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) {
      if (markers.empty()) {
        fail<ValueError>("NaN cannot be packed without the attribute _FillValue, as a value of {}",
                         packing.integers.name());
      }
      out[i] = markers.front();
      continue;
    }
    const double count = std::nearbyint((values[i] - packing.offset) / packing.scale);
    const bool fits = count >= least && count < beyond;
    if (fits) out[i] = static_cast<T>(count);
    if (fits && std::ranges::find(markers, out[i]) == markers.end()) continue;
    fail<OverflowError>("{} is packed to {}, which {}; choose another scale_factor or add_offset",
                        values[i], count,
                        fits ? "marks missing values" : "does not fit " + packing.integers.name());
  }
}

void pack_values(MutableBytes out, ByteView values, DType from, const Packing& packing) {
  std::vector<double> floats(values.size() / from.itemsize());
  convert_items(from, values, float64, std::as_writable_bytes(std::span(floats)));
  visit_dtype(packing.integers, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      pack_floats(std::span(reinterpret_cast<T*>(out.data()), floats.size()), floats, packing);
    }
  });
}

}  // namespace

bool Packing::applies(DType from, DType to, const std::string& attrs) {
  if (!from.is_float() || !to.is_integer()) return false;
  const Json object = parse_json(attrs);
  return find_member(object, "scale_factor") != nullptr ||
         find_member(object, "add_offset") != nullptr;
}

std::optional<Packing> Packing::of(DType from, DType to, const std::string& attrs) {
  if (!applies(from, to, attrs)) return std::nullopt;
  const Json object = parse_json(attrs);
  const auto number = [&](const char* key, double fallback) {
    const Json* given = find_member(object, key);
    if (given == nullptr) return fallback;
    if (given->is_number() && std::isfinite(given->get<double>())) return given->get<double>();
    fail<ValueError>("{} must be a finite number, not {}", key, excerpt(*given));
  };
  const double scale = number("scale_factor", 1);
  const double offset = number("add_offset", 0);
  if (scale == 0) fail<ValueError>("scale_factor cannot be 0");
  const CfDecoding decoding = cf_decoding({attrs}, to).value_or(CfDecoding{});
  return Packing{scale, offset, decoding.reinterpret_as.value_or(to), decoding.missing,
                 decoding.remaining_attrs.json};
}

void check_storable(DType from, DType to, std::string_view what) {
  if (from == string_)
    fail<TypeError>("{}: strings need a fixed length to pass between ranks", what);
  const bool possible = (from.is_integer() && to.is_integer()) ||
                        (from.is_complex() && to.is_complex()) ||
                        (is_plain(from) && to.is_real() && can_cast_same_kind(from, to));
  if (from != to && !possible) {
    fail<TypeError>("{}: values of {} cannot be stored as {}{}", what, from.name(), to.name(),
                    from.is_float() && to.is_integer()
                        ? "; to pack them, give the attribute scale_factor"
                        : "");
  }
}

void convert_values(MutableBytes out, DType to, ByteView values, DType from,
                    const std::optional<Packing>& packing) {
  if (packing) return pack_values(out, values, from, *packing);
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
