#include "graph/times.hpp"

#include <limits>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/times.hpp"
#include "graph/formulas.hpp"

namespace chunkwise::internal {

namespace {

using namespace formulas;  // NOLINT(google-build-using-namespace)
using Kind = DType::Kind;

Term is_missing(const Term& count) { return equals(count, kNotATime); }

/// NaN and the infinities give NaT.
Term counts_of_floats(const Term& values) {
  const NodePtr wide = values.to(float64);
  return select(of("abs", wide) < 0x1p63, cast(wide, int64), kNotATime);
}

NodePtr in_other_steps(const NodePtr& input, DType dtype) {
  const DType from = input->dtype();
  if (dtype.time_unit() == TimeUnit::Generic && from.time_unit() != TimeUnit::Generic) {
    fail<TypeError>("cannot convert {} to {}, which has no unit", from.name(), dtype.name());
  }
  // Between a datetime and a timedelta NumPy keeps the count, whatever the units.
  if (from.kind() != dtype.kind()) return times_of(counts_of(input), dtype);
  if (from.is_datetime() && counts_months(from) != counts_months(dtype)) {
    return apply_op({Op::Host, "cast"}, dtype, {input});
  }
  const auto [numerator, denominator] = step_ratio(from, dtype);
  const Term counts = counts_of(input);
  Term scaled = counts;
  if (numerator != 1) {
    // The magnitude of NaT wraps to a negative number, so it passes.
    const Term fits = Term(INT64_MAX / numerator) >= of("abs", counts);
    scaled = require(fits.node(), (counts * numerator).node(),
                     "a time is out of bounds for its new unit");
  }
  if (denominator != 1) scaled = call("floor_divide", {scaled, denominator});
  return times_of(select(is_missing(counts), counts, scaled), dtype);
}

/// Null if times do not have the function.
NodePtr of_one_time(Op op, const NodePtr& x) {
  if (op == Op::IsNan) return is_not_a_time(x);
  if (op == Op::IsFinite) return call("logical_not", {is_not_a_time(x)});
  if (op == Op::IsInf) return filled(x->shape(), Scalar(false).cast(bool_));
  if (x->dtype().is_datetime()) return nullptr;
  if (op == Op::Identity) return x;
  // Both leave the least integer, which is NaT, as it is.
  if (op != Op::Negate && op != Op::Abs) return nullptr;
  return times_of(apply_op({op}, int64, {counts_of(x)}), x->dtype());
}

/// A timedelta times or over a number. Null for any other function.
NodePtr stretched(Op op, const NodePtr& span, const Term& number) {
  if (op != Op::Multiply && op != Op::Divide && op != Op::FloorDivide) return nullptr;
  const Term counts = counts_of(span);
  Term result = counts;
  if (number.node()->dtype().is_float()) {
    result = counts_of_floats(op == Op::Multiply ? counts * number : counts / number);
  } else if (op == Op::Multiply) {
    result = counts * number.to(int64);
  } else {
    // NumPy rounds both kinds of quotient towards zero.
    const Term divisor = number.to(int64);
    const Term multiple = counts - call("fmod", {counts, divisor});
    result = select(equals(divisor, 0), kNotATime, call("floor_divide", {multiple, divisor}));
  }
  return times_of(select(is_missing(counts), counts, result), span->dtype());
}

/// An integer stands for a timedelta in the other operand's unit.
DType as_time_type(const Term& term) {
  const DType dtype = term.node()->dtype();
  return dtype.is_time() ? dtype : DType::timedelta(TimeUnit::Generic);
}

/// Null if times of these kinds do not have the function.
NodePtr of_two_times(const Function& function, const Term& left, const Term& right) {
  const DType a = as_time_type(left);
  const DType b = as_time_type(right);
  const DType common = common_time_type(a, b);
  const Term x = counts_of(left.to(with_step_of(a.kind(), common)));
  const Term y = counts_of(right.to(with_step_of(b.kind(), common)));
  const Term missing = is_missing(x) | is_missing(y);
  const Term plain = call(function.name, {x, y});
  const auto time = [&](const Term& counts, Kind kind) {
    return times_of(select(missing, kNotATime, counts), with_step_of(kind, common));
  };
  const Op op = function.op;
  if (op == Op::Add)
    return a.is_datetime() && b.is_datetime() ? nullptr : time(plain, common.kind());
  if (op == Op::Subtract && !b.is_datetime()) return time(plain, a.kind());
  if (a.kind() != b.kind()) return nullptr;
  if (op == Op::Subtract) return time(plain, Kind::Timedelta);
  if (op == Op::NotEqual) return (plain | missing).node();
  if (function.rule == TypeRule::Compare) return (plain & ~missing).node();
  if (op == Op::Min || op == Op::Max) return time(plain, common.kind());
  if (op == Op::NanMin || op == Op::NanMax) {
    return times_of(select(is_missing(x), y, select(is_missing(y), x, plain)), common);
  }
  if (!left.node()->dtype().is_timedelta() || !right.node()->dtype().is_timedelta()) return nullptr;
  if (op == Op::Divide) return select(missing, std::numeric_limits<double>::quiet_NaN(), plain);
  if (op == Op::FloorDivide) return select(missing, 0, plain);
  if (op == Op::Remainder) return time(select(equals(y, 0), kNotATime, plain), Kind::Timedelta);
  return nullptr;
}

NodePtr of_times(const Function& function, const std::vector<Term>& operands) {
  if (operands.size() == 1) return of_one_time(function.op, operands[0].node());
  const bool time_is_first = operands[0].node()->dtype().is_time();
  const NodePtr& time = operands[time_is_first ? 0 : 1].node();
  const Term& other = operands[time_is_first ? 1 : 0];
  const DType dtype = other.node()->dtype();
  if (dtype.is_real() && time->dtype().is_timedelta() &&
      (time_is_first || function.op == Op::Multiply)) {
    if (NodePtr result = stretched(function.op, time, other)) return result;
  }
  if (!dtype.is_time() && !dtype.is_integer() && !dtype.is_bool()) return nullptr;
  return of_two_times(function, operands[0], operands[1]);
}

}  // namespace

NodePtr counts_of(const NodePtr& times) {
  if (const auto* known = times->as<Constant>()) return constant(known->value.cast(int64));
  return apply_op({Op::Cast}, int64, {times});
}

NodePtr times_of(const NodePtr& counts, DType dtype) {
  return apply_op({Op::Cast}, dtype, {counts});
}

NodePtr is_not_a_time(const NodePtr& times) { return is_missing(counts_of(times)).node(); }

NodePtr cast_time(const NodePtr& input, DType dtype) {
  const DType from = input->dtype();
  if (!dtype.is_time()) return cast(counts_of(input), dtype);
  if (from.is_time()) return in_other_steps(input, dtype);
  if (!is_inexact(from)) return times_of(cast(input, int64), dtype);
  return times_of(counts_of_floats(cast(input, float64)).node(), dtype);
}

NodePtr call_on_times(const Function& function, const std::vector<Term>& operands) {
  if (NodePtr result = of_times(function, operands)) return result;
  if (operands.size() == 1) refuse_dtype(function.name, operands[0].node()->dtype());
  fail<TypeError>("{} is not supported for {} and {}", function.name,
                  operands[0].node()->dtype().name(), operands[1].node()->dtype().name());
}

}  // namespace chunkwise::internal
