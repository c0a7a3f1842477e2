#include "plan/formula_builder.hpp"

#include <algorithm>

#include "base/dtypes.hpp"

namespace chunkwise::internal {

FormulaBuilder::FormulaBuilder(const Coords& shape) : formula_{shape} {
  number_of(IndexMap::identity(shape));
}

int FormulaBuilder::number_of(IndexMap map) {
  const auto [place, is_new] = map_numbers_.emplace(std::move(map), maps_.size());
  if (is_new) maps_.push_back(&place->first);
  return place->second;
}

std::vector<FormulaBuilder::Seen> FormulaBuilder::inputs_of(const Seen& seen) {
  const Planned& node = *seen.first;
  const IndexMap& map = *maps_[seen.second];
  std::vector<Seen> inputs;
  for (const PlannedPtr& input : node.inputs()) {
    int number = seen.second;
    if (input->as<Constant>() != nullptr) {
      number = 0;
    } else if (const auto* selection = node.as<View>()) {
      number = number_of(selection->map.then(map));
    } else if (const auto* part = node.as<Part>()) {
      number = number_of(map.relative_to(part->region));
    } else if (input->shape() != node.shape()) {
      number = number_of(IndexMap::broadcast(input->shape(), node.shape()).then(map));
    }
    inputs.emplace_back(input.get(), number);
  }
  return inputs;
}

int FormulaBuilder::value_of(const PlannedPtr& root) {
  roots_.push_back(root);  // Nodes are known by their addresses, which must stay taken.
  const Seen first{root.get(), 0};
  std::vector<std::pair<Seen, std::vector<Seen>>> path;
  if (!references_.contains(first)) path.emplace_back(first, inputs_of(first));
  while (!path.empty()) {
    const auto& [seen, inputs] = path.back();
    // The deepest input goes first, which leaves few values waiting to be used.
    const Seen* next = nullptr;
    for (const Seen& input : inputs) {
      if (references_.contains(input)) continue;
      if (next == nullptr || input.first->height() > next->first->height()) next = &input;
    }
    if (next != nullptr) {
      path.emplace_back(Seen(*next), inputs_of(*next));
    } else {
      references_.emplace(seen, emit(seen, inputs));
      path.pop_back();
    }
  }
  return as_value(references_.at(first));
}

int FormulaBuilder::emit(const Seen& seen, const std::vector<Seen>& inputs) {
  const Planned& node = *seen.first;
  if (const auto* known = node.as<Constant>()) {
    const std::string bits(static_cast<const char*>(known->value.bytes()), node.dtype().itemsize());
    const auto [place, is_new] =
        constant_numbers_.emplace(std::pair(dtype_code(node.dtype()), bits), constants_.size());
    if (is_new) constants_.push_back(known->value);
    return ~place->second;
  }
  if (inputs.empty()) {
    const auto* input = node.as<InputPtr>();
    formula_.accesses.push_back({input != nullptr ? *input : nullptr, *maps_[seen.second]});
    return formula_.program.add({Instruction::Kind::Input, node.dtype()});
  }
  const auto* apply = node.as<Apply>();
  if (apply == nullptr) return references_.at(inputs.front());

  std::vector<int> arguments;
  arguments.reserve(inputs.size());
  for (const Seen& input : inputs) arguments.push_back(references_.at(input));
  const auto [place, is_new] = applied_.emplace(
      std::tuple(apply->op, apply->text, apply->code.get(), dtype_code(node.dtype()), arguments),
      0);
  if (is_new) {
    for (int& argument : arguments) argument = as_value(argument);
    place->second = formula_.program.add(
        {Instruction::Kind::Apply, node.dtype(), *apply, std::move(arguments)});
  }
  return place->second;
}

// Each use of a constant has a scalar of its own, so that the kernel is the same whether or not
// two constants happen to be equal.
int FormulaBuilder::as_value(int reference) {
  if (reference >= 0) return reference;
  formula_.scalars.push_back(constants_[~reference]);
  return formula_.program.add({Instruction::Kind::Scalar, formula_.scalars.back().dtype()});
}

Formula formula_of(const PlannedPtr& node) {
  FormulaBuilder builder(node->shape());
  builder.add_output({.values = {builder.value_of(node)}});
  return builder.finish();
}

}  // namespace chunkwise::internal
