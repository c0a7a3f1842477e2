#include "graph/complex.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/dtypes.hpp"
#include "graph/formulas.hpp"

namespace chunkwise::internal {

namespace {

using namespace formulas;  // NOLINT(google-build-using-namespace)

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// These have branch cuts and many special values, so they are left to the C library, as in NumPy.
constexpr std::array kOnHost{"acos", "acosh", "asin", "asinh", "atan", "atanh", "cos",
                             "cosh", "log",   "sin",  "sinh",  "sqrt", "tan",   "tanh"};

NodePtr part_of(const NodePtr& z, Op which) {
  const DType dtype = part_type(z->dtype());
  const std::size_t number = which == Op::Real ? 0 : 1;
  if (const auto* known = z->as<Constant>()) {
    const auto* bytes = static_cast<const std::byte*>(known->value.bytes());
    return constant(Scalar::from_bytes(dtype, bytes + number * dtype.itemsize()));
  }
  const auto* apply = z->as<Apply>();
  if (apply != nullptr && apply->op == Op::Pair) return broadcast(z->inputs()[number], z->shape());
  return apply_op({which}, dtype, {z});
}

struct Parts {
  Parts(Term real, Term imag) : re(std::move(real)), im(std::move(imag)) {}
  explicit Parts(const NodePtr& z) : re(real_part(z)), im(imag_part(z)) {}

  [[nodiscard]] NodePtr joined() const { return complex_of(re.node(), im.node()); }
  [[nodiscard]] Term has(std::string_view test) const { return of(test, re) | of(test, im); }
  [[nodiscard]] Term size() const { return call("hypot", {re, im}); }

  Term re;
  Term im;
};

Parts scaled(const Parts& z, double factor) { return {z.re * factor, z.im * factor}; }

Parts choose(const Term& condition, const Parts& x, const Parts& y) {
  return {select(condition, x.re, y.re), select(condition, x.im, y.im)};
}

Parts product(const Parts& x, const Parts& y) {
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

/// A divisor by Smith's method, which squares nothing and so does not overflow early.
struct Divisor {
  explicit Divisor(const Parts& y)
      : is_wide(of("abs", y.re) >= of("abs", y.im)),
        larger(select(is_wide, y.re, y.im)),
        smaller(select(is_wide, y.im, y.re)),
        ratio(smaller / larger),
        size(larger + smaller * ratio) {}

  Term is_wide;
  Term larger;
  Term smaller;
  Term ratio;
  Term size;
};

Parts quotient(const Parts& x, const Parts& y) {
  const Divisor d(y);
  const Term scale = 1 / d.size;
  const Parts top = choose(d.is_wide, {x.re + x.im * d.ratio, x.im - x.re * d.ratio},
                           {x.re * d.ratio + x.im, x.im * d.ratio - x.re});
  const Term by_zero = d.is_wide & equals(d.larger, 0);
  const Term factor = select(by_zero, std::numeric_limits<double>::infinity(), scale);
  const Parts numerator = choose(by_zero, x, top);
  return {numerator.re * factor, numerator.im * factor};
}

Parts reciprocal(const Parts& z) {
  const Divisor d(z);
  return {select(d.is_wide, 1, d.ratio) / d.size, -Term(select(d.is_wide, d.ratio, 1)) / d.size};
}

Parts sign(const Parts& given) {
  // The size of finite parts may overflow, but not that of their halves.
  const Parts z = choose(of("abs", given.re) + of("abs", given.im) > 2, scaled(given, 0.5), given);
  const Term size = z.size();
  const Term wide = of("isinf", z.re);
  const Term tall = of("isinf", z.im);
  const Parts at_infinity{select(wide, of("sign", z.re), 0), select(tall, of("sign", z.im), 0)};
  const Parts plain = choose(equals(size, 0), {0, 0}, {z.re / size, z.im / size});
  return choose(wide & tall, {kNan, kNan}, choose(of("isinf", size), at_infinity, plain));
}

Parts exponential(const Parts& z) {
  // The size may overflow where its product with a small sine or cosine does not.
  const double step = z.re.node()->dtype() == float32 ? 88 : 709;
  const Term is_large = z.re > step;
  const Term size = of("exp", select(is_large, z.re - step, z.re));
  const Term rest = select(is_large, Scalar(std::exp(step)).cast(z.re.node()->dtype()), 1);
  const Parts plain{of("cos", z.im) * rest * size, of("sin", z.im) * rest * size};
  const Term has_no_angle = of("isinf", z.re) & ~of("isfinite", z.im);
  const Parts limit{size, select(z.re > 0, kNan, call("copysign", {size, z.im}))};
  const Parts result = choose(has_no_angle, limit, plain);
  return {result.re, select(equals(z.im, 0), z.im, result.im)};
}

Parts exponential_less_one(const Parts& z) {
  const Term half = of("sin", z.im / 2);
  const Parts near{of("expm1", z.re) * of("cos", z.im) - 2 * half * half,
                   of("exp", z.re) * of("sin", z.im)};
  // That formula gives NaN or the wrong zero where `exponential` has special cases.
  const Term is_special = (z.re > 1) | ~(of("isfinite", z.re) & of("isfinite", z.im)) |
                          (equals(z.re, 0) & equals(z.im, 0));
  const Parts whole = exponential(z);
  return choose(is_special, {whole.re - 1, whole.im}, near);
}

/// NumPy orders by the real parts, and then by the imaginary ones. NaN in either is unordered.
Term ordered(const Parts& x, const Parts& y, bool or_equal) {
  const Term by_real = (x.re < y.re) & ~(of("isnan", x.im) | of("isnan", y.im));
  return by_real | (equals(x.re, y.re) & (or_equal ? y.im >= x.im : x.im < y.im));
}

NodePtr power(const NodePtr& base, const NodePtr& exponent) {
  if (const auto* known = exponent->as<Constant>()) {
    const auto is = [&](double value) { return known->value == Scalar(value).cast(base->dtype()); };
    if (is(2)) return call("square", {base});
    if (is(-1)) return call("reciprocal", {base});
    if (is(0.5)) return call("sqrt", {base});
  }
  return apply_op({Op::Host, "pow"}, base->dtype(), {base, exponent});
}

NodePtr library_function(std::string_view name, const NodePtr& operand) {
  if (std::ranges::find(kOnHost, name) != kOnHost.end()) {
    return apply_op({Op::Host, name}, operand->dtype(), {operand});
  }
  const Parts z(operand);
  if (name == "exp") return exponential(z).joined();
  if (name == "exp2") return exponential(scaled(z, std::numbers::ln2)).joined();
  if (name == "log2" || name == "log10") {
    const double factor = name == "log2" ? std::numbers::log2e : std::numbers::log10e;
    return scaled(Parts(call("log", {operand})), factor).joined();
  }
  if (name == "log1p") {
    const Parts moved{z.re + 1, z.im};
    return Parts(of("log", moved.size()), call("atan2", {moved.im, moved.re})).joined();
  }
  if (name != "expm1") refuse_dtype(name, operand->dtype());
  return exponential_less_one(z).joined();
}

}  // namespace

NodePtr real_part(const NodePtr& z) { return z->dtype().is_complex() ? part_of(z, Op::Real) : z; }

NodePtr imag_part(const NodePtr& z) {
  if (z->dtype().is_complex()) return part_of(z, Op::Imag);
  if (z->dtype().is_text()) refuse_dtype("imag", z->dtype());
  return apply_op({Op::Zero}, z->dtype(), {z});
}

NodePtr complex_of(const NodePtr& real, const NodePtr& imag) {
  return apply_op({Op::Pair}, real->dtype() == float32 ? complex64 : complex128, {real, imag});
}

NodePtr call_on_complex(const Function& function, const std::vector<NodePtr>& operands) {
  const Parts x(operands.front());
  const Parts y(operands.back());
  // clang-format off
  switch (function.op) {
    case Op::Identity: return operands.front();
    case Op::Negate: return Parts(-x.re, -x.im).joined();
    case Op::Abs: return x.size().node();
    case Op::Sign: return sign(x).joined();
    case Op::Square:
    case Op::Multiply: return product(x, y).joined();
    case Op::Reciprocal: return reciprocal(x).joined();
    case Op::Round: return Parts(of("rint", x.re), of("rint", x.im)).joined();
    case Op::Add: return Parts(x.re + y.re, x.im + y.im).joined();
    case Op::Subtract: return Parts(x.re - y.re, x.im - y.im).joined();
    case Op::Divide: return quotient(x, y).joined();
    case Op::Power: return power(operands.front(), operands.back());
    case Op::Min: return choose(x.has("isnan") | ordered(x, y, true), x, y).joined();
    case Op::Max: return choose(x.has("isnan") | ordered(y, x, true), x, y).joined();
    case Op::NanMin: return choose(y.has("isnan") | ordered(x, y, true), x, y).joined();
    case Op::NanMax: return choose(y.has("isnan") | ordered(y, x, true), x, y).joined();
    case Op::Equal: return (equals(x.re, y.re) & equals(x.im, y.im)).node();
    case Op::NotEqual: return (~(equals(x.re, y.re) & equals(x.im, y.im))).node();
    case Op::Less: return ordered(x, y, false).node();
    case Op::LessEqual: return ordered(x, y, true).node();
    case Op::Greater: return ordered(y, x, false).node();
    case Op::GreaterEqual: return ordered(y, x, true).node();
    case Op::IsNan: return x.has("isnan").node();
    case Op::IsInf: return x.has("isinf").node();
    case Op::IsFinite: return (of("isfinite", x.re) & of("isfinite", x.im)).node();
    case Op::Sqrt:
    case Op::Library: return library_function(function.name, operands.front());
    default: refuse_dtype(function.name, operands.front()->dtype());
  }
  // clang-format on
}

}  // namespace chunkwise::internal
