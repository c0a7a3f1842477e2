// A choice among several values.

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/numerics.hpp"
#include "graph/elementwise.hpp"
#include "ops/definition.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

std::vector<Definition> definitions() {
  return {
      {"select(condlist, choicelist, default=0)",
       "Return, for each element, the choice of the first condition that holds, or else `default`.",
       [](const std::vector<Array>& conditions, const Argument& given, const Operand& otherwise) {
         const auto* list = given.as<Argument::Sequence>();
         if (list == nullptr) throw TypeError("choicelist must be a sequence");
         std::vector<Operand> choices;
         for (const Argument& choice : list->items) choices.push_back(choice.operand());
         return select(conditions, choices, otherwise);
       }}};
}

const Catalogued kCatalogued("Element-wise functions", definitions);

}  // namespace

Array select(const std::vector<Array>& conditions, const std::vector<Operand>& choices,
             const Operand& otherwise) {
  if (conditions.size() != choices.size())
    fail<ValueError>("{} choices were given for {} conditions", choices.size(), conditions.size());
  if (conditions.empty()) throw ValueError("select needs at least one condition");
  std::vector<Operand> operands = choices;
  operands.push_back(otherwise);
  std::vector<Term> terms;
  terms.reserve(operands.size());
  for (const Operand& operand : operands) terms.push_back(term_of(operand));
  const DType dtype = common_type(terms);
  NodePtr result = terms.back().to(dtype);
  for (std::size_t i = conditions.size(); i-- > 0;) {
    if (!conditions[i].dtype().is_bool())
      fail<TypeError>("condition {} must hold bools, not {}", i, conditions[i].dtype().name());
    result = internal::select(node_of(conditions[i]), terms[i].to(dtype), result);
    operands.emplace_back(conditions[i]);
  }
  return result_of(result, operands);
}

}  // namespace chunkwise
