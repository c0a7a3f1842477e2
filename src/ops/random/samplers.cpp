#include "ops/random/samplers.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "graph/op_names.hpp"

namespace chunkwise::internal {

namespace {

constexpr double kTwoPi = 2 * std::numbers::pi;
/// From this mean on, counts are drawn by Hörmann's transformed rejection, not by inversion.
constexpr double kLargeMean = 10;

template <class Word, std::uint32_t kRound>
void sample_words(const Samples& samples) {
  constexpr std::int64_t kPerBlock = sizeof(Philox::Block) / sizeof(Word);
  const Run& positions = samples.positions;
  const auto copy = [&](std::int64_t first, std::int64_t count, const Philox::Block* blocks) {
    const auto* words = reinterpret_cast<const std::byte*>(blocks);
    std::memcpy(samples.out + first * sizeof(Word),
                words + positions.at(first) % kPerBlock * sizeof(Word), count * sizeof(Word));
  };
  if (positions.step == 1) {
    alignas(64) std::array<Philox::Block, Samples::kMaxCount / kPerBlock + 1> blocks;
    const std::int64_t first = positions.start / kPerBlock;
    samples.bits.fill({first, 1, positions.last() / kPerBlock - first + 1}, kRound, blocks.data());
    copy(0, positions.count, blocks.data());
    return;
  }
  for (std::int64_t i = 0; i < positions.count; ++i) {
    const Philox::Block block = samples.bits.at(positions.at(i) / kPerBlock, kRound);
    copy(i, 1, &block);
  }
}

/// The endless bits of one element.
class Stream {
 public:
  Stream(const Philox& bits, std::int64_t position, const Philox::Block& first_round)
      : bits_(bits), position_(position), block_(first_round) {}

  std::uint64_t word() {
    if (used_ == block_.size()) {
      block_ = bits_.at(position_, ++round_);
      used_ = 0;
    }
    used_ += 2;
    return block_[used_ - 2] | std::uint64_t{block_[used_ - 1]} << 32U;
  }

  /// Neither 0 nor 1.
  double uniform() { return static_cast<double>(word() >> 11U | 1U) * 0x1p-53; }

  /// By Marsaglia's polar method.
  double normal() {
    for (;;) {
      const double x = 2 * uniform() - 1;
      const double y = 2 * uniform() - 1;
      const double square = x * x + y * y;
      if (square < 1) return x * std::sqrt(-2 * std::log(square) / square);
    }
  }

 private:
  const Philox& bits_;
  std::int64_t position_;
  Philox::Block block_;
  std::uint32_t round_ = 0;
  std::size_t used_ = 0;
};

template <auto kDraw, class First, class... Second>
void sample_each(const Samples& samples) {
  alignas(64) std::array<Philox::Block, Samples::kMaxCount> first_rounds;
  samples.bits.fill(samples.positions, 0, first_rounds.data());
  for (std::int64_t i = 0; i < samples.positions.count; ++i) {
    Stream stream(samples.bits, samples.positions.at(i), first_rounds[i]);
    const auto value = kDraw(stream, reinterpret_cast<const First*>(samples.parameters[0])[i],
                             reinterpret_cast<const Second*>(samples.parameters[1])[i]...);
    std::memcpy(samples.out + i * sizeof(value), &value, sizeof(value));
  }
}

/// Lemire's method, which has no bias.
std::uint64_t up_to(Stream& stream, std::uint64_t last) {
  if (last == UINT64_MAX) return stream.word();
  const std::uint64_t count = last + 1;
  for (;;) {
    const __uint128_t scaled = static_cast<__uint128_t>(stream.word()) * count;
    const auto fraction = static_cast<std::uint64_t>(scaled);
    if (fraction >= count || fraction >= -count % count) {
      return static_cast<std::uint64_t>(scaled >> 64U);
    }
  }
}

/// Marsaglia and Tsang's method, for a shape of at least 1.
double large_gamma(Stream& stream, double shape) {
  if (!std::isfinite(shape)) return shape;
  const double d = shape - 1.0 / 3;
  const double c = 1 / (3 * std::sqrt(d));
  for (;;) {
    const double x = stream.normal();
    const double t = c * x;
    if (t <= -1) continue;
    const double excess = t * (3 + t * (3 + t));  // (1 + t)^3 - 1
    const double u = stream.uniform();
    if (u < 1 - 0.0331 * (x * x) * (x * x) ||
        std::log(u) < x * x / 2 + d * (3 * std::log1p(t) - excess)) {
      return d * ((1 + t) * (1 + t) * (1 + t));
    }
  }
}

double any_gamma(Stream& stream, double shape) {
  if (shape == 0) return 0;
  if (!(shape < 1)) return large_gamma(stream, shape);
  const double boosted = large_gamma(stream, shape + 1);
  return boosted * std::pow(stream.uniform(), 1 / shape);
}

double beta(Stream& stream, double a, double b) {
  const double x = large_gamma(stream, a < 1 ? a + 1 : a);
  const double y = large_gamma(stream, b < 1 ? b + 1 : b);
  if (a >= 1 && b >= 1) return 1 / (1 + y / x);
  // The gammas of tiny shapes underflow, so take their ratio from logarithms.
  const double least = std::min(a, b);
  const double shrink_x = a < 1 ? std::log(stream.uniform()) * (least / a) : 0;
  const double shrink_y = b < 1 ? std::log(stream.uniform()) * (least / b) : 0;
  const double log_odds = std::log(x / y) + (shrink_x - shrink_y) / least;
  const double smaller = std::exp(-std::abs(log_odds));
  return log_odds < 0 ? smaller / (1 + smaller) : 1 - smaller / (1 + smaller);
}

/// The logarithm of the Poisson probability of `count`, which is `mean + excess`. With Stirling's
/// series the large terms cancel on paper, so it stays accurate for a vast mean.
double log_poisson(std::int64_t count, double mean, double excess) {
  const auto k = static_cast<double>(count);
  if (count < 16) {
    double factorial = 1;
    for (int factor = 2; factor <= count; ++factor) factorial *= factor;
    return k * std::log(mean) - mean - std::log(factorial);
  }
  const double series = (1.0 / 12 - (1.0 / 360 - 1 / (1260 * k * k)) / (k * k)) / k;
  return excess - k * std::log1p(excess / mean) - std::log(kTwoPi * k) / 2 - series;
}

/// Walks up from 0, whose probability is `first`; `ratio(k)` leads from that of k - 1 to that of k.
template <class Ratio>
std::int64_t by_inversion(Stream& stream, double first, Ratio ratio) {
  for (;;) {  // Rounding can leave a sliver beyond the last probability.
    double left = stream.uniform();
    std::int64_t count = 0;
    for (double mass = first; mass > 0; mass *= ratio(static_cast<double>(++count))) {
      if (left <= mass) return count;
      left -= mass;
    }
  }
}

/// The constants of Hörmann's algorithms PTRS and BTRS.
struct Hat {
  double a;
  double b;
  double shift;
  double squeeze;
  double height;
};

/// Counts are found as offsets from the mean's whole part, since doubles lack the digits for them.
/// `log_mass(count, count - mean)` gives the distribution.
template <class LogMass>
std::int64_t by_rejection(Stream& stream, double mean, std::int64_t most, const Hat& hat,
                          LogMass log_mass) {
  const auto whole = static_cast<std::int64_t>(mean);
  const double fraction = mean - std::floor(mean);
  for (;;) {
    const double u = stream.uniform() - 0.5;
    const double v = stream.uniform();
    const double edge = 0.5 - std::abs(u);
    const double offset = std::floor((2 * hat.a / edge + hat.b) * u + fraction + hat.shift);
    if (std::abs(offset) > 0x1p62) continue;
    const auto steps = static_cast<std::int64_t>(offset);
    if (steps < -whole || steps > most - whole) continue;
    if ((edge >= 0.07 && v <= hat.squeeze) ||
        std::log(v * hat.height / (hat.a / (edge * edge) + hat.b)) <=
            log_mass(whole + steps, offset - fraction)) {
      return whole + steps;
    }
  }
}

std::int64_t poisson(Stream& stream, double mean) {
  if (mean < kLargeMean) {
    return by_inversion(stream, std::exp(-mean), [&](double k) { return mean / k; });
  }
  const double b = 0.931 + 2.53 * std::sqrt(mean);
  const Hat hat{-0.059 + 0.02483 * b, b, 0.43, 0.9277 - 3.6224 / (b - 2),
                1.1239 + 1.1328 / (b - 3.4)};
  return by_rejection(stream, mean, INT64_MAX, hat, [&](std::int64_t count, double excess) {
    return log_poisson(count, mean, excess);
  });
}

/// For `p` up to a half.
std::int64_t rare_binomial(Stream& stream, std::int64_t n, double p) {
  const auto trials = static_cast<double>(n);
  const double mean = trials * p;
  if (mean < kLargeMean) {
    const double odds = p / (1 - p);
    return by_inversion(stream, std::exp(trials * std::log1p(-p)),
                        [&](double k) { return odds * (trials - k + 1) / k; });
  }
  const double deviation = std::sqrt(mean * (1 - p));
  const double b = 1.15 + 2.53 * deviation;
  const Hat hat{-0.0873 + 0.0248 * b + 0.01 * p, b, 0.5, 0.92 - 4.2 / b,
                (2.83 + 5.1 / b) * deviation};
  // Successes and failures are two Poisson counts with a given sum.
  const auto log_weight = [&](std::int64_t count, double excess) {
    return log_poisson(count, mean, excess) + log_poisson(n - count, trials - mean, -excess);
  };
  const double mode = std::floor(mean + p);
  return by_rejection(stream, mean, n, hat, [&](std::int64_t count, double excess) {
    return log_weight(count, excess) - log_weight(static_cast<std::int64_t>(mode), mode - mean);
  });
}

std::int64_t binomial(Stream& stream, std::int64_t n, double p) {
  return p <= 0.5 ? rare_binomial(stream, n, p) : n - rare_binomial(stream, n, 1 - p);
}

constexpr auto kSamplers = std::to_array<Sampler>({
    {"words32", sample_words<std::uint32_t, 0>},
    {"second_words32", sample_words<std::uint32_t, 1>},
    {"words64", sample_words<std::uint64_t, 0>},
    {"second_words64", sample_words<std::uint64_t, 1>},
    {"up_to", sample_each<up_to, std::uint64_t>},
    {"gamma", sample_each<any_gamma, double>},
    {"beta", sample_each<beta, double, double>},
    {"binomial", sample_each<binomial, std::int64_t, double>},
    {"poisson", sample_each<poisson, double>},
});

}  // namespace

Sampler sampler_named(std::string_view name) {
  const auto* found = std::ranges::find(kSamplers, name, &Sampler::name);
  if (found == kSamplers.end()) fail_unknown(name);
  return *found;
}

}  // namespace chunkwise::internal
