#include "graph/elementwise.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "graph/complex.hpp"
#include "graph/times.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kNegativePower = "Integers to negative integer powers are not allowed.";

bool is_weak_integer(const Term& term) {
  return term.is_weak() && (term.node()->dtype().is_integer() || term.scalar()->is_huge_integer());
}

/// -1 if the weak integer lies below the range of `dtype`, 1 if above, else 0.
int side_of_range(const Scalar& value, DType dtype) {
  const int sign = value.as<double>() < 0 ? -1 : 1;
  if (value.is_huge_integer() || (sign < 0 && dtype.is_unsigned())) return sign;
  if (value.dtype() == uint64) return dtype == uint64 ? 0 : 1;
  const auto exact = value.as<std::int64_t>();
  return value.cast(int64).cast(dtype).as<std::int64_t>() == exact ? 0 : sign;
}

DType floating_type(std::span<const Term> terms, DType common) {
  DType result = promote_types(common, float16);
  if (is_inexact(common)) return result;
  // Each integer is promoted on its own: int16 with uint16 needs no more than float32.
  const auto strong = [](const Term& term) { return !term.is_weak(); };
  if (std::ranges::all_of(terms, strong)) {
    result = float16;
    for (const Term& term : terms) result = promote_types(result, term.node()->dtype());
  }
  return result;
}

DType working_type(const Function& function, std::span<const Term> terms) {
  if (function.rule == TypeRule::Logical) return bool_;
  const DType common = common_type(terms);
  const auto refuse = [&](std::string_view advice) {
    fail<TypeError>("{} is not supported for {}{}", function.name, common.name(), advice);
  };
  switch (function.rule) {
    case TypeRule::NotBool:
      if (common.is_bool()) refuse("; use ~ or ^, or convert with astype");
      return common;
    case TypeRule::Integer:
      if (is_inexact(common)) refuse("");
      [[fallthrough]];
    case TypeRule::Number:
      return common.is_bool() ? int8 : common;
    case TypeRule::Bits:
      if (is_inexact(common)) refuse("");
      return common;
    case TypeRule::Floating:
    case TypeRule::Classify:
      return floating_type(terms, common);
    case TypeRule::Quotient:
      return is_inexact(common) ? common : float64;
    default:
      return common;
  }
}

/// The comparison's result when its first operand is less than its second (`order` < 0) or more.
bool compare_ordered(Op op, int order) {
  if (op == Op::Equal || op == Op::NotEqual) return op == Op::NotEqual;
  return (op == Op::Less || op == Op::LessEqual) == (order < 0);
}

/// Integer comparisons that no one type can hold; null for all others.
NodePtr compare_exactly(Op op, const std::vector<Term>& terms) {
  for (const int side : {0, 1}) {
    const Term& term = terms[side];
    const NodePtr& other = terms[1 - side].node();
    if (!other->dtype().is_integer()) continue;
    const int direction = side == 0 ? 1 : -1;
    if (is_weak_integer(term)) {
      const int order = side_of_range(*term.scalar(), other->dtype());
      if (order != 0) return filled(other->shape(), compare_ordered(op, direction * order));
    } else if (term.node()->dtype().is_signed() && other->dtype() == uint64 &&
               !terms[1 - side].is_weak()) {
      const NodePtr as_unsigned = apply_op({op}, bool_, {terms[0].to(uint64), terms[1].to(uint64)});
      return select(call("less", {term, 0}), compare_ordered(op, -direction), as_unsigned);
    }
  }
  return nullptr;
}

NodePtr power(const NodePtr& base, const NodePtr& exponent) {
  const DType dtype = base->dtype();
  const auto* known = exponent->as<Constant>();
  if (known == nullptr) {
    const NodePtr checked =
        dtype.is_signed() ? require(call("greater_equal", {exponent, 0}), exponent, kNegativePower)
                          : exponent;
    return apply_op({Op::Power}, dtype, {base, checked});
  }
  const auto value = known->value.as<double>();
  if (value < 0 && dtype.is_integer()) fail<ValueError>("{}", kNegativePower);
  if (value == 0) return filled(base->shape(), Scalar(1).cast(dtype));
  if (value == 1) return base;
  if (value == 2) return apply_op({Op::Square}, dtype, {base});
  if (value == 0.5) return apply_op({Op::Sqrt}, dtype, {base});
  if (value == -1) return apply_op({Op::Reciprocal}, dtype, {base});
  return apply_op({Op::Power}, dtype, {base, exponent});
}

/// The functions that take a number apart. Null for all others.
NodePtr on_parts(std::string_view name, const NodePtr& z) {
  if (name == "real") return real_part(z);
  if (name == "imag") return imag_part(z);
  const bool is_complex = z->dtype().is_complex();
  if (name == "angle") return call("atan2", {is_complex ? Term(imag_part(z)) : 0, real_part(z)});
  if (name != "conj" || !is_complex) return nullptr;
  return complex_of(real_part(z), call("negative", {imag_part(z)}));
}

NodePtr call_on_text(const Function& function, const std::vector<Term>& operands) {
  const DType dtype = common_type(operands);
  if (function.rule != TypeRule::Compare) refuse_dtype(function.name, dtype);
  const NodePtr order =
      apply_op({Op::Host, "compare"}, int8, {operands[0].to(dtype), operands[1].to(dtype)});
  return call(function.name, {order, 0});
}

bool any_is(std::span<const Term> terms, bool (DType::*test)() const) {
  return std::ranges::any_of(terms,
                             [&](const Term& term) { return (term.node()->dtype().*test)(); });
}

}  // namespace

const Scalar* Term::scalar() const {
  const auto* known = node_->as<Constant>();
  return known != nullptr ? &known->value : nullptr;
}

NodePtr Term::to(DType dtype) const {
  if (node_->dtype().is_complex() && !dtype.is_complex() && !dtype.is_bool()) {
    fail<TypeError>("converting {} to {} would lose the imaginary part; use real or abs",
                    node_->dtype().name(), dtype.name());
  }
  const Scalar* known = scalar();
  if (known == nullptr) return cast(node_, dtype);
  const bool may_not_fit = !weak_ && known->dtype().is_float() && dtype.is_integer();
  if (may_not_fit) return cast(node_, dtype);
  return constant(weak_ ? known->cast(dtype) : known->cast(known->dtype()).cast(dtype));
}

DType common_type(std::span<const Term> terms) {
  if (any_is(terms, &DType::is_time) || any_is(terms, &DType::is_text)) {
    DType common = terms.front().node()->dtype();
    for (const Term& term : terms) common = promote_types(common, term.node()->dtype());
    return common;
  }
  std::optional<DType> strong;
  DType weak = bool_;
  // Floats go first, as in NumPy, since promotion is not associative.
  for (const bool floats : {true, false}) {
    for (const Term& term : terms) {
      const DType dtype = term.node()->dtype();
      if (is_inexact(dtype) != floats) continue;
      if (term.is_weak()) {
        weak = promote_types(weak, is_weak_integer(term) ? int64 : dtype);
      } else {
        strong = promote_types(strong.value_or(bool_), dtype);
      }
    }
  }
  if (!strong) return terms.size() == 1 && terms[0].node()->dtype() == uint64 ? uint64 : weak;
  if (weak.is_complex() && strong->is_float()) return promote_types(*strong, complex64);
  const bool weak_is_higher = (is_inexact(weak) && !is_inexact(*strong)) || strong->is_bool();
  return weak_is_higher ? promote_types(*strong, weak) : *strong;
}

NodePtr call(std::string_view name, const std::vector<Term>& operands) {
  const Function* function = find_function(name);
  if (function == nullptr) fail<ValueError>("unknown function '{}'", name);
  if (std::ssize(operands) != function->arity) {
    fail<TypeError>("{} takes {} operand{}, not {}", name, function->arity,
                    function->arity == 1 ? "" : "s", operands.size());
  }
  if (name == "isnat" && !any_is(operands, &DType::is_time)) {
    refuse_dtype(name, operands[0].node()->dtype());
  }
  if (NodePtr part = on_parts(function->name, operands[0].node())) return part;
  if (function->rule != TypeRule::Logical) {
    if (any_is(operands, &DType::is_time)) return call_on_times(*function, operands);
    if (any_is(operands, &DType::is_text)) return call_on_text(*function, operands);
  }
  if (function->rule == TypeRule::Compare) {
    if (NodePtr exact = compare_exactly(function->op, operands)) return exact;
  }
  const DType working = working_type(*function, operands);
  std::vector<NodePtr> inputs;
  inputs.reserve(operands.size());
  for (const Term& operand : operands) inputs.push_back(operand.to(working));
  if (working.is_complex()) return call_on_complex(*function, inputs);
  if (function->op == Op::Identity) return inputs[0];
  if (function->op == Op::Power) return power(inputs[0], inputs[1]);
  const bool gives_bool =
      function->rule == TypeRule::Compare || function->rule == TypeRule::Classify;
  return apply_op({function->op, function->op == Op::Library ? function->name : ""},
                  gives_bool ? bool_ : working, std::move(inputs));
}

NodePtr select(const Term& condition, const Term& if_true, const Term& if_false) {
  const DType dtype = common_type(std::array{if_true, if_false});
  const NodePtr holds = condition.to(bool_);
  const NodePtr x = if_true.to(dtype);
  const NodePtr y = if_false.to(dtype);
  if (dtype.is_complex()) {
    return complex_of(select(holds, real_part(x), real_part(y)),
                      select(holds, imag_part(x), imag_part(y)));
  }
  return apply_op(dtype.is_text() ? Apply{Op::Host, "where"} : Apply{Op::Select}, dtype,
                  {holds, x, y});
}

NodePtr clamp(const Term& x, const std::optional<Term>& min, const std::optional<Term>& max) {
  const DType own = x.node()->dtype();
  // A Python integer beyond the type's range limits nothing.
  const auto binds = [&](const std::optional<Term>& limit, int side) {
    return limit && !(own.is_integer() && is_weak_integer(*limit) &&
                      side_of_range(*limit->scalar(), own) == side);
  };
  const bool has_min = binds(min, -1);
  const bool has_max = binds(max, 1);
  std::vector<Term> terms{x.node()};
  if (has_min) terms.push_back(*min);
  if (has_max) terms.push_back(*max);
  const DType dtype = common_type(terms);
  NodePtr result = cast(x.node(), dtype);
  if (has_min) result = call("maximum", {result, terms[1].to(dtype)});
  if (has_max) result = call("minimum", {result, terms.back().to(dtype)});
  return result;
}

NodePtr round_to_decimals(const NodePtr& x, int decimals) {
  if (decimals == 0 || (decimals > 0 && x->dtype().is_integer())) return call("round", {x});
  if (x->dtype().is_complex()) {
    return complex_of(round_to_decimals(real_part(x), decimals),
                      round_to_decimals(imag_part(x), decimals));
  }
  if (x->dtype().is_bool() || !x->dtype().is_real())
    refuse_dtype("round with decimals", x->dtype());
  const double factor = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const NodePtr scaled = call(decimals > 0 ? "multiply" : "divide", {x, factor});
  return cast(call(decimals > 0 ? "divide" : "multiply", {call("rint", {scaled}), factor}),
              x->dtype());
}

NodePtr require(const NodePtr& holds, const NodePtr& value, std::string_view message) {
  return apply_op({Op::Require, message}, value->dtype(), {holds, value});
}

}  // namespace chunkwise::internal
