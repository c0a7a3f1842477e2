#include "ops/quantile/rule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/dtypes.hpp"
#include "ops/sort/keys.hpp"

namespace chunkwise::internal {

namespace {

using Method = QuantileRule::Method;

template <class Result, class T>
Result between(Method method, T below, T above, double fraction) {
  if (std::isnan(fraction)) return std::numeric_limits<Result>::quiet_NaN();
  const auto low = static_cast<Result>(below);
  const auto high = static_cast<Result>(above);
  if (method == Method::Median && fraction != 0) return (low + high) / 2;
  if (method != Method::Linear && method != Method::Midpoint) return low;
  Result distance = 0;
  if constexpr (std::is_integral_v<T>) {
    using Unsigned = std::make_unsigned_t<T>;
    distance = static_cast<Result>(static_cast<Unsigned>(above) - static_cast<Unsigned>(below));
  } else {
    distance = static_cast<Result>(above - below);
  }
  // From the nearer end, as NumPy does, so that the results increase with q.
  return fraction < 0.5 ? low + distance * static_cast<Result>(fraction)
                        : high - distance * static_cast<Result>(1 - fraction);
}

template <class Result, class T>
void interpolate_all(Method method, std::span<const Neighbours> keys, std::byte* out) {
  using Key = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  const KeyCoding<Key> coding(DType::of<T>());
  const auto value = [&](std::int64_t key) {
    return std::bit_cast<T>(coding.bits_of(static_cast<Key>(key)));
  };
  std::ranges::transform(keys, reinterpret_cast<Result*>(out), [&](const Neighbours& pair) {
    return between<Result>(method, value(pair.below), value(pair.above), pair.fraction);
  });
}

}  // namespace

Neighbours QuantileRule::ranks(std::size_t number, std::int64_t length, std::int64_t nans) const {
  if (nans == length || (nans != 0 && !skip_nan)) return {};
  const std::int64_t last = length - nans - 1;
  double position = q_type == float32 ? static_cast<float>(last) * static_cast<float>(q[number])
                                      : static_cast<double>(last) * q[number];
  if (method == Method::Lower) position = std::floor(position);
  if (method == Method::Higher) position = std::ceil(position);
  if (method == Method::Nearest) position = std::nearbyint(position);
  if (method == Method::Midpoint) position = (std::floor(position) + std::ceil(position)) / 2;
  const auto below = static_cast<std::int64_t>(position);
  if (below >= last) return {last, last, 0};
  const double fraction = position - static_cast<double>(below);
  const bool needs_next = interpolates() && (method != Method::Median || fraction != 0);
  return {below, needs_next ? below + 1 : below, fraction};
}

std::vector<std::int64_t> QuantileRule::all_ranks(std::int64_t length, std::int64_t nans) const {
  std::vector<std::int64_t> all;
  for (std::size_t number = 0; number < q.size(); ++number) {
    const Neighbours pair = ranks(number, length, nans);
    if (!std::isnan(pair.fraction)) all.insert(all.end(), {pair.below, pair.above});
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

void QuantileRule::interpolate(std::span<const Neighbours> keys, DType values, DType result,
                               std::byte* out) const {
  visit_dtype(values, [&]<class T>(T) {
    if constexpr (sizeof(T) >= 4) {
      if (result == float32) return interpolate_all<float, T>(method, keys, out);
      if (result == float64) return interpolate_all<double, T>(method, keys, out);
      interpolate_all<T, T>(method, keys, out);
    }
  });
}

}  // namespace chunkwise::internal
