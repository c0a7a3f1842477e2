#include "chunkwise/random.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "ops/random/samplers.hpp"

namespace chunkwise::random {

using namespace internal;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLargest = std::numeric_limits<double>::max();
/// Ten deviations below the end of int64.
constexpr double kLargestPoissonMean = 9.223372006484771e18;

/// The values that a parameter may have, the ends included.
struct Limits {
  double low;
  double high;
  bool takes_nan;
};

constexpr Limits kNotNegative{0, kInfinity, true};
constexpr Limits kPositive{std::numeric_limits<double>::denorm_min(), kInfinity, true};
constexpr Limits kProbability{0, 1, false};

NodePtr real(const Operand& parameter, DType dtype = float64) {
  return term_of(parameter).to(dtype);
}

/// A number is checked now, and an array when it is read.
template <class Exception = ValueError>
NodePtr within(const NodePtr& value, const Limits& limits, std::string_view message) {
  if (const auto* known = value->as<Constant>()) {
    const auto number = known->value.as<double>();
    if (std::isnan(number) ? limits.takes_nan : number >= limits.low && number <= limits.high) {
      return value;
    }
    fail<Exception>("{}: got {}", message, known->value.to_string());
  }
  NodePtr holds = call("logical_and", {call("greater_equal", {value, limits.low}),
                                       call("less_equal", {value, limits.high})});
  if (limits.takes_nan) holds = call("logical_or", {holds, call("isnan", {value})});
  return require(holds, value, message);
}

NodePtr probability(const Operand& p) {
  return within(real(p), kProbability, "p < 0, p > 1 or p is NaN");
}

DType float_type(const DrawOptions& options) {
  const DType dtype = options.dtype.value_or(float64);
  if (dtype != float32 && dtype != float64) {
    fail<TypeError>("this distribution gives float32 or float64, not {}", dtype.name());
  }
  return dtype;
}

/// The least and the greatest value of an integer type or bool.
std::pair<Scalar, Scalar> range_of(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) {
    return std::pair<Scalar, Scalar>(+std::numeric_limits<T>::lowest(),
                                     +std::numeric_limits<T>::max());
  });
}

NodePtr counts_as(const NodePtr& counts, const DrawOptions& options) {
  const DType dtype = options.dtype.value_or(int64);
  if (dtype.is_float() || dtype.itemsize() == sizeof(std::int64_t)) return cast(counts, dtype);
  return cast(require(call("less_equal", {counts, range_of(dtype).second}), counts,
                      "a random count does not fit the dtype; choose a wider one"),
              dtype);
}

/// A bound of `integers`, with any fraction dropped.
Term whole_bound(const Operand& bound) {
  const Term term = term_of(bound);
  if (term.scalar() == nullptr) {
    return term.node()->dtype() == uint64 ? term.node() : cast(term.node(), int64);
  }
  const Scalar& number = *term.scalar();
  if (number.dtype() == uint64) return number.as<std::uint64_t>();
  const auto rough = number.as<double>();
  if (!number.dtype().is_float() || !std::isfinite(rough)) return number.as<std::int64_t>();
  // Integers just below int64 round to its least value.
  if (rough >= 0x1p64 || rough < -0x1p63 || number.is_huge_integer())
    return Scalar::huge_integer(rough);
  return rough < 0 ? Scalar(number.as<std::int64_t>()) : Scalar(number.as<std::uint64_t>());
}

__int128_t exact_value(const Scalar& whole) {
  if (whole.is_huge_integer()) {
    const auto end = __int128_t{1} << 64U;
    return whole.as<double>() == 0x1p64 ? end : (whole.as<double>() < 0 ? -2 : 2) * end;
  }
  if (whole.dtype() == uint64) return whole.as<std::uint64_t>();
  return whole.as<std::int64_t>();
}

/// The bound less `excluded`, which must lie in the range of `dtype`, in the 64-bit type of its
/// kind.
Term included_bound(const Operand& bound, int excluded, DType dtype, std::string_view message) {
  const DType wide = dtype.is_signed() ? int64 : uint64;
  const auto [least, greatest] = range_of(dtype);
  const Term whole = whole_bound(bound);
  if (whole.scalar() != nullptr) {
    const __int128_t value = exact_value(*whole.scalar()) - excluded;
    if (value < exact_value(least) || value > exact_value(greatest)) {
      fail<ValueError>("{} {}: got {}", message, dtype.name(), whole.scalar()->to_string());
    }
    return Scalar(static_cast<std::uint64_t>(value)).cast(uint64).cast(wide);
  }
  const NodePtr included = call("subtract", {whole, excluded});
  const NodePtr holds =
      call("logical_and", {call(excluded != 0 ? "greater" : "greater_equal", {whole, least}),
                           call("less_equal", {included, greatest})});
  return cast(require(holds, included, message), wide);
}

/// One draw. It takes its number when its bits are first needed, so a call that fails takes none.
class Drawing {
 public:
  Drawing(std::uint64_t seed, std::atomic<std::uint64_t>& draws, const DrawOptions& options,
          const std::vector<Operand>& parameters = {})
      : seed_(seed), draws_(draws) {
    if (options.dtype && !is_plain(*options.dtype)) refuse_dtype("a random draw", *options.dtype);
    for (const Operand& parameter : parameters) {
      const DType dtype = term_of(parameter).node()->dtype();
      if (!dtype.is_real())
        fail<TypeError>("a distribution's parameters cannot be {}", dtype.name());
      if (parameter.array() != nullptr)
        shape_ = broadcast_shapes(shape_, parameter.array()->shape());
    }
    if (options.size) {
      if (!can_broadcast(shape_, *options.size)) {
        fail<ValueError>("parameters of shape {} do not broadcast to the size {}",
                         to_string(shape_), to_string(*options.size));
      }
      shape_ = *options.size;
    }
    check_shape(shape_, float64);
    for (const Operand& parameter : parameters) {
      if (parameter.array() != nullptr) {
        dims_ = merge_dims(dims_, parameter.array()->dims(), shape_.size());
      }
    }
  }

  [[nodiscard]] bool is_empty() const { return product(shape_) == 0; }
  [[nodiscard]] Array result(const NodePtr& values) const {
    return make_array(broadcast(values, shape_), dims_);
  }

  NodePtr sample(std::string_view sampler, DType dtype, std::vector<NodePtr> parameters = {}) {
    if (!bits_) bits_.emplace(seed_, draws_++);
    return sampled(*bits_, sampler_named(sampler), shape_, dtype, std::move(parameters));
  }

  /// In [0, 1), evenly spaced.
  NodePtr uniform(DType dtype, std::uint32_t round = 0) {
    const int digits =
        dtype == float32 ? std::numeric_limits<float>::digits : std::numeric_limits<double>::digits;
    return call("multiply", {leading_bits(digits, dtype, round), std::ldexp(1.0, -digits)});
  }

  NodePtr exponential(DType dtype) {
    // All but one bit of the word are used, which is what lets the tail reach far.
    const int digits = 8 * static_cast<int>(dtype.itemsize()) - 1;
    const NodePtr above_zero = call("add", {leading_bits(digits, dtype, 0), 0.5});
    const NodePtr fraction = call("multiply", {above_zero, std::ldexp(1.0, -digits)});
    return call("abs", {call("log", {fraction})});
  }

  /// By Box and Muller's method, which has no branches.
  NodePtr normal(DType dtype) {
    const NodePtr radius = call("sqrt", {call("multiply", {exponential(dtype), 2})});
    const NodePtr angle = call("multiply", {uniform(dtype, 1), 2 * std::numbers::pi});
    return call("multiply", {radius, call("cos", {angle})});
  }

 private:
  /// The first `digits` bits of a word as wide as the float `dtype`, as a whole number of that
  /// type.
  NodePtr leading_bits(int digits, DType dtype, std::uint32_t round) {
    const bool narrow = dtype == float32;
    const std::string name =
        fmt::format("{}words{}", round == 0 ? "" : "second_", narrow ? 32 : 64);
    const NodePtr words = sample(name, narrow ? uint32 : uint64);
    const NodePtr bits = call("bitwise_right_shift", {words, (narrow ? 32 : 64) - digits});
    // Not all CPUs can convert vectors of unsigned integers.
    return cast(cast(bits, narrow ? int32 : int64), dtype);
  }

  std::uint64_t seed_;
  std::atomic<std::uint64_t>& draws_;
  Coords shape_;
  Dims dims_;
  std::optional<Philox> bits_;
};

NodePtr scaled_normal(Drawing& draw, const Operand& mean, const NodePtr& deviation, DType dtype) {
  const NodePtr spread = call("multiply", {Term(deviation).to(dtype), draw.normal(dtype)});
  return call("add", {real(mean, dtype), spread});
}

/// A number is stepped now, to spare the kernel the work.
NodePtr next_after(const NodePtr& value, double toward) {
  const auto* known = value->as<Constant>();
  if (known == nullptr) return call("nextafter", {value, toward});
  const double next = value->dtype() == float32
                          ? std::nextafter(known->value.as<float>(), static_cast<float>(toward))
                          : std::nextafter(known->value.as<double>(), toward);
  return constant(Scalar(next).cast(value->dtype()));
}

/// Moves values that rounding has taken out of [low, high) to the nearest one inside, if there is
/// one. The bounds are compared as NumPy compares them with the values.
NodePtr kept_inside(const NodePtr& values, const Term& low, const Term& high) {
  const NodePtr from = low.to(values->dtype());
  const NodePtr to = high.to(values->dtype());
  const NodePtr least = select(call("less", {from, low}), next_after(from, kInfinity), from);
  const NodePtr greatest = select(call("less", {to, high}), to, next_after(to, -kInfinity));
  const NodePtr has_values = call("less_equal", {least, greatest});
  const NodePtr lower = select(has_values, least, -kInfinity);
  const NodePtr upper = select(has_values, greatest, kInfinity);
  // No value is NaN, so this can be cheaper than clamp.
  const NodePtr raised = select(call("less", {values, lower}), lower, values);
  return select(call("less", {upper, raised}), upper, raised);
}

}  // namespace

Generator::Generator(std::uint64_t seed)
    : seed_(seed), draws_(std::make_shared<std::atomic<std::uint64_t>>(0)) {}

Array Generator::random(const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options);
  return draw.result(draw.uniform(float_type(options)));
}

Array Generator::uniform(const Operand& low, const Operand& high, const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options, {low, high});
  const DType dtype = float_type(options);
  NodePtr span = low.scalar() != nullptr && high.scalar() != nullptr
                     ? constant(high.scalar()->as<double>() - low.scalar()->as<double>())
                     : call("subtract", {real(high), real(low)});
  span = within<OverflowError>(span, {-kLargest, kLargest, false},
                               "high - low range exceeds valid bounds");
  span = within(span, kNotNegative, "high - low < 0");
  const NodePtr offset = call("multiply", {span, draw.uniform(dtype)});
  const NodePtr values = cast(call("add", {real(low), offset}), dtype);
  return draw.result(kept_inside(values, term_of(low), term_of(high)));
}

Array Generator::integers(const Operand& low, const Operand& high, const DrawOptions& options,
                          bool endpoint) {
  Drawing draw(seed_, *draws_, options, {low, high});
  const DType dtype = options.dtype.value_or(int64);
  if (dtype.is_float()) fail<TypeError>("integers cannot have the dtype {}", dtype.name());
  // NumPy does not look at the bounds of an empty draw.
  if (draw.is_empty()) return draw.result(cast(draw.sample("up_to", uint64), dtype));

  const Term first = included_bound(low, 0, dtype, "low is out of bounds for the dtype");
  const Term last =
      included_bound(high, endpoint ? 0 : 1, dtype, "high is out of bounds for the dtype");
  const std::string_view disorder = endpoint ? "low > high" : "low >= high";
  NodePtr span = call("subtract", {last.to(uint64), first.to(uint64)});
  if (first.scalar() == nullptr || last.scalar() == nullptr) {
    span = require(call("less_equal", {first, last}), span, disorder);
  } else if (exact_value(*first.scalar()) > exact_value(*last.scalar())) {
    fail<ValueError>("{}: there is no integer from {} to {}", disorder, first.scalar()->to_string(),
                     last.scalar()->to_string());
  }
  const NodePtr offset = draw.sample("up_to", uint64, {span});
  return draw.result(cast(call("add", {first.to(uint64), offset}), dtype));
}

Array Generator::standard_normal(const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options);
  return draw.result(draw.normal(float_type(options)));
}

Array Generator::normal(const Operand& loc, const Operand& scale, const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options, {loc, scale});
  const NodePtr deviation = within(real(scale), kNotNegative, "scale < 0");
  return draw.result(scaled_normal(draw, loc, deviation, float_type(options)));
}

Array Generator::lognormal(const Operand& mean, const Operand& sigma, const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options, {mean, sigma});
  const NodePtr deviation = within(real(sigma), kNotNegative, "sigma < 0");
  return draw.result(call("exp", {scaled_normal(draw, mean, deviation, float_type(options))}));
}

Array Generator::exponential(const Operand& scale, const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options, {scale});
  const DType dtype = float_type(options);
  const Term mean = within(real(scale), kNotNegative, "scale < 0");
  return draw.result(call("multiply", {mean.to(dtype), draw.exponential(dtype)}));
}

Array Generator::gamma(const Operand& shape, const Operand& scale, const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options, {shape, scale});
  const DType dtype = float_type(options);
  const NodePtr k = within(real(shape), kNotNegative, "shape < 0");
  const NodePtr factor = within(real(scale), kNotNegative, "scale < 0");
  return draw.result(cast(call("multiply", {factor, draw.sample("gamma", float64, {k})}), dtype));
}

Array Generator::beta(const Operand& a, const Operand& b, const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options, {a, b});
  const DType dtype = float_type(options);
  const std::vector shapes{within(real(a), kPositive, "a <= 0"),
                           within(real(b), kPositive, "b <= 0")};
  return draw.result(cast(draw.sample("beta", float64, shapes), dtype));
}

Array Generator::bernoulli(const Operand& p, const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options, {p});
  const NodePtr chance = probability(p);
  const NodePtr success = call("less", {draw.uniform(float64), chance});
  return draw.result(cast(success, options.dtype.value_or(bool_)));
}

Array Generator::binomial(const Operand& n, const Operand& p, const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options, {n, p});
  if (n.array() != nullptr && n.array()->dtype().is_float()) {
    fail<TypeError>("n must hold integers, not {}", n.array()->dtype().name());
  }
  const NodePtr trials =
      n.scalar() != nullptr ? constant(n.scalar()->cast(int64)) : term_of(n).to(int64);
  const std::vector parameters{within(trials, kNotNegative, "n < 0"), probability(p)};
  return draw.result(counts_as(draw.sample("binomial", int64, parameters), options));
}

Array Generator::poisson(const Operand& lam, const DrawOptions& options) {
  Drawing draw(seed_, *draws_, options, {lam});
  const NodePtr mean =
      within(real(lam), {0, kLargestPoissonMean, false}, "lam < 0, lam is NaN or lam is too large");
  return draw.result(counts_as(draw.sample("poisson", int64, {mean}), options));
}

Generator default_rng(std::optional<std::uint64_t> seed) {
  if (seed) return Generator(*seed);
  std::random_device system;
  return Generator(std::uniform_int_distribution<std::uint64_t>()(system));
}

}  // namespace chunkwise::random
