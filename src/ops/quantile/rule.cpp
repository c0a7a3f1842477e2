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
  if (method == Method::Median) return low;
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
void interpolate_all(const QuantileRule& rule, std::span<const Neighbours> keys, std::byte* out) {
  using Key = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  const KeyCoding<Key> coding(DType::of<T>());
  const auto value = [&](std::int64_t key) {
    return std::bit_cast<T>(coding.bits_of(static_cast<Key>(key)));
  };
  const Method method = rule.method;
  const bool interpolates = rule.interpolates();
  std::ranges::transform(keys, reinterpret_cast<Result*>(out), [&](const Neighbours& pair) {
    if (!interpolates && !std::isnan(pair.fraction)) return static_cast<Result>(value(pair.below));
    return between<Result>(method, value(pair.below), value(pair.above), pair.fraction);
  });
}

/// Where quantile `q` lies among `length` sorted values, from 0 on, and maybe beyond their ends.
/// The order of the operations is NumPy's, since rounding can move the result to a neighbour.
template <class Real>
Real position_of(Method method, std::int64_t length, Real q) {
  const Real linear = static_cast<Real>(length - 1) * q;
  const Real share = static_cast<Real>(length) * q;
  const auto plotting = [&](double alpha, double beta) {
    return share + (static_cast<Real>(alpha) + q * static_cast<Real>(1 - alpha - beta)) - 1;
  };
  switch (method) {
    case Method::Linear:
    case Method::Median:
      return linear;
    case Method::Lower:
      return std::floor(linear);
    case Method::Higher:
      return std::ceil(linear);
    case Method::Nearest:
      return std::nearbyint(linear);
    case Method::Midpoint:
      return (std::floor(linear) + std::ceil(linear)) / 2;
    case Method::InvertedCdf:
      return std::ceil(share - 1);
    case Method::ClosestObservation: {
      const Real place = share - 1 - Real{0.5};
      const bool is_odd_integer = std::fmod(place, Real{2}) == 1;
      return is_odd_integer ? place : std::floor(place) + 1;
    }
    case Method::AveragedInvertedCdf:
      return share - 1;
    case Method::InterpolatedInvertedCdf:
      return plotting(0, 1);
    case Method::Hazen:
      return plotting(0.5, 0.5);
    case Method::Weibull:
      return plotting(0, 0);
    case Method::MedianUnbiased:
      return plotting(1.0 / 3, 1.0 / 3);
    case Method::NormalUnbiased:
      return plotting(3.0 / 8, 3.0 / 8);
  }
  return linear;
}

}  // namespace

Neighbours QuantileRule::ranks(std::size_t number, std::int64_t length, std::int64_t nans) const {
  if (nans == length || (nans != 0 && !skip_nan)) return {};
  const std::int64_t last = length - nans - 1;
  const double position = q_type == float32
                              ? position_of(method, last + 1, static_cast<float>(q[number]))
                              : position_of(method, last + 1, q[number]);
  if (position < 0) return {0, 0, 0};
  const auto below = static_cast<std::int64_t>(position);
  if (below >= last) return {last, last, 0};
  const double fraction = position - static_cast<double>(below);
  if (method == Method::AveragedInvertedCdf) return {below, below + 1, fraction == 0 ? 0.5 : 1};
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
      if (result == float32) return interpolate_all<float, T>(*this, keys, out);
      if (result == float64) return interpolate_all<double, T>(*this, keys, out);
      interpolate_all<T, T>(*this, keys, out);
    }
  });
}

}  // namespace chunkwise::internal
