#include "chunkwise/elementwise.hpp"

#include <limits>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "chunkwise/error.hpp"
#include "ops/definition.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

Array internal::result_of(NodePtr node, const std::vector<Operand>& operands) {
  Dims dims;
  for (const Operand& operand : operands) {
    if (operand.array() != nullptr) dims = merge_dims(dims, operand.array()->dims(), node->rank());
  }
  return make_array(std::move(node), std::move(dims));
}

std::vector<FunctionInfo> elementwise_functions() {
  std::vector<FunctionInfo> infos;
  for (const Function& function : all_functions()) {
    infos.push_back({std::string(function.name), function.arity, std::string(function.numpy_name),
                     std::string(function.symbol)});
  }
  return infos;
}

Array elementwise(std::string_view function, const std::vector<Operand>& operands) {
  std::vector<Term> terms;
  terms.reserve(operands.size());
  for (const Operand& operand : operands) terms.push_back(term_of(operand));
  return result_of(call(function, terms), operands);
}

Array where(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  return result_of(select(term_of(condition), term_of(if_true), term_of(if_false)),
                   {condition, if_true, if_false});
}

Array clip(const Operand& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  const auto term = [](const std::optional<Operand>& limit) {
    return limit ? std::optional(term_of(*limit)) : std::nullopt;
  };
  return result_of(clamp(term_of(x), term(min), term(max)), {x, min.value_or(0), max.value_or(0)});
}

Array astype(const Array& x, DType dtype) { return x.astype(dtype); }

Array round(const Array& x, int decimals) {
  return result_of(round_to_decimals(node_of(x), decimals), {x});
}

std::vector<Array> divmod(const Operand& x, const Operand& y) {
  return {floor_divide(x, y), remainder(x, y)};
}

// NOLINTNEXTLINE(misc-no-recursion)
Array nan_to_num(const Array& x, const Operand& nan, const std::optional<Operand>& posinf,
                 const std::optional<Operand>& neginf) {
  const DType dtype = x.dtype();
  if (dtype.is_complex()) {
    const auto part = [&](const Array& values) {
      return node_of(nan_to_num(values, nan, posinf, neginf));
    };
    return result_of(apply_op({Op::Pair}, dtype, {part(real(x)), part(imag(x))}), {x});
  }
  if (!dtype.is_float()) return x.astype(dtype);
  constexpr double kLargestHalf = 65504;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double largest = dtype == float16   ? kLargestHalf
                         : dtype == float32 ? std::numeric_limits<float>::max()
                                            : std::numeric_limits<double>::max();
  const auto typed = [&](const Operand& value) { return array_of(value).astype(dtype); };
  const Array finite = where(x == kInfinity, typed(posinf.value_or(largest)),
                             where(x == -kInfinity, typed(neginf.value_or(-largest)), x));
  return where(isnan(x), typed(nan), finite);
}

namespace {

using Limit = std::optional<Operand>;

Array clip_by_either_name(const Operand& x, const Limit& min, const Limit& max, const Limit& a_min,
                          const Limit& a_max) {
  if (!a_min && !a_max) return clip(x, min, max);
  if (min || max) throw ValueError("give min and max, or a_min and a_max, but not both");
  return clip(x, a_min, a_max);
}

std::vector<Definition> definitions() {
  std::vector<Definition> all{
      {"where(condition, x, y, /)",
       "Take elements from `x` where `condition` holds, and from `y` elsewhere.", where},
      {"clip(x, /, min=None, max=None, out=None, *, a_min=None, a_max=None)",
       "Limit the values to a range, whose ends may be open. `a_min` and `a_max` are older names.",
       clip_by_either_name},
      {"round(a, decimals=0)",
       "Round half to even at `decimals` places.",
       [](const Array& a, int decimals) { return round(a, decimals); },
       {"around"}},
      {"divmod(x1, x2, /)", "Return `x1 // x2` and `x1 % x2`.", divmod},
      {"astype(x, dtype)", "Convert lazily to `dtype`.", astype},
      {"nan_to_num(x, *, nan=0.0, posinf=None, neginf=None)",
       "Replace NaN by `nan`, and infinities by the given numbers or else the largest ones.",
       nan_to_num},
  };
  const Build unary = [](Called called, const Operand& x) { return elementwise(called.name, {x}); };
  const Build binary = [](Called called, const Operand& x1, const Operand& x2) {
    return elementwise(called.name, {x1, x2});
  };
  for (const auto& [name, arity, numpy_name, symbol] : elementwise_functions()) {
    if (name == "round") continue;
    Definition row{name + (arity == 1 ? "(x, /)" : "(x1, x2, /)"),
                   "Return the lazy element-wise result of `numpy." +
                       (numpy_name.empty() ? name : numpy_name) + "`.",
                   arity == 1 ? unary : binary};
    if (!numpy_name.empty()) row.aliases.push_back(numpy_name);
    if (name == "bitwise_invert") row.aliases.emplace_back("bitwise_not");
    all.push_back(std::move(row));
  }
  return all;
}

const Catalogued kCatalogued("Element-wise functions", definitions);

}  // namespace

}  // namespace chunkwise
