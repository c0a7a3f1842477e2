#include "chunkwise/elementwise.hpp"

#include "api/axes.hpp"
#include "api/state.hpp"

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

}  // namespace chunkwise
