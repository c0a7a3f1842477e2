#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// The two sorted values between which a quantile lies: first their ranks, then their keys.
struct Neighbours {
  static constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

  std::int64_t below = 0;
  std::int64_t above = 0;
  /// How far along it lies, or kUndefined if the quantile is NaN.
  double fraction = kUndefined;
};

/// Which quantiles are wanted, and NumPy's arithmetic for them.
struct QuantileRule {
  /// Serialised expressions hold these numbers.
  enum class Method : std::uint8_t {
    Lower,
    Higher,
    Nearest,
    Linear,
    Midpoint,
    Median,
    InvertedCdf,
    ClosestObservation,
    AveragedInvertedCdf,
    InterpolatedInvertedCdf,
    Hazen,
    Weibull,
    MedianUnbiased,
    NormalUnbiased
  };

  Method method;
  std::vector<double> q;
  bool skip_nan;
  /// The type in which positions are worked out.
  DType q_type = float64;

  [[nodiscard]] bool interpolates() const {
    return method >= Method::Linear && method != Method::InvertedCdf &&
           method != Method::ClosestObservation;
  }

  /// The ranks of quantile `number` in a lane of `length` values, `nans` of which are NaN.
  [[nodiscard]] Neighbours ranks(std::size_t number, std::int64_t length, std::int64_t nans) const;
  /// The ranks of all quantiles, in increasing order and once each.
  [[nodiscard]] std::vector<std::int64_t> all_ranks(std::int64_t length, std::int64_t nans) const;

  /// Writes one `result` for each pair of keys of `values`. Unless the method interpolates, the two
  /// types are the same.
  void interpolate(std::span<const Neighbours> keys, DType values, DType result,
                   std::byte* out) const;
};

}  // namespace chunkwise::internal
