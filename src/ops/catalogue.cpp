#include <algorithm>
#include <array>
#include <stdexcept>
#include <unordered_map>

#include "ops/definition.hpp"

namespace chunkwise::internal {

namespace {

using Family = std::pair<std::string_view, std::vector<Definition> (*)()>;

std::vector<Family>& families() {
  static auto* const all = new std::vector<Family>;
  return *all;
}

/// From text such as "*arrays" or "axis=None". Only those that `build` lacks get a type here.
Parameter parameter_from(std::string_view text) {
  constexpr std::array kIgnored{"overwrite_input", "optimize", "assume_unique", "stable"};
  Parameter parameter{.name = "", .is_variadic = text.size() > 1 && text.front() == '*'};
  text.remove_prefix(parameter.is_variadic ? 1 : 0);
  parameter.name = text.substr(0, text.find('='));
  parameter.fallback = text.substr(std::min(parameter.name.size() + 1, text.size()));
  if (parameter.name == "out") parameter.type = "out";
  if (parameter.name == "device") parameter.type = "device";
  if (std::ranges::count(kIgnored, parameter.name) != 0) parameter.type = "ignored";
  return parameter;
}

std::vector<Parameter> parameters_of(const Definition& definition) {
  std::string_view list = definition.signature;
  list.remove_prefix(list.find('(') + 1);
  std::vector<Parameter> parameters;
  std::size_t taken = 0;
  while (!list.empty()) {
    std::size_t end = list.find_first_of(",()");
    if (list[end] == '(') end = list.find(')') + 1;  // The default is a tuple.
    Parameter& parameter = parameters.emplace_back(parameter_from(list.substr(0, end)));
    list.remove_prefix(std::min(end + 2, list.size()));
    if (!parameter.type.empty() || parameter.name == "/" || parameter.name == "*") continue;
    if (taken == definition.build.parameters.size()) {
      throw std::logic_error(definition.signature + " has more parameters than its function");
    }
    const auto& [type, takes_none] = definition.build.parameters[taken++];
    parameter.type = type == "int" && parameter.name.starts_with("axis") ? "axis" : type;
    parameter.takes_none = takes_none;
  }
  if (taken != definition.build.parameters.size()) {
    throw std::logic_error(definition.signature + " has fewer parameters than its function");
  }
  return parameters;
}

Operation operation_from(std::string_view topic, const Definition& definition) {
  const std::string name = definition.signature.substr(0, definition.signature.find('('));
  const auto call = [name, build = definition.build](std::span<const Argument> arguments) {
    return build({name}, arguments.data());
  };
  return {name,
          definition.aliases,
          topic,
          definition.doc,
          parameters_of(definition),
          definition.build.result_type,
          definition.takes_dimension_names,
          call};
}

}  // namespace

Argument Build::given(Argument&& result) { return std::move(result); }
Argument Build::given(const Array& result) { return {result}; }
Argument Build::given(const std::vector<Array>& results) { return tuple_of(results); }
Argument Build::given(const Shape& shape) { return tuple_of(shape); }

Catalogued::Catalogued(std::string_view topic, std::vector<Definition> (*definitions)()) noexcept {
  families().emplace_back(topic, definitions);
}

// These two are never destroyed, since other threads may still use them as the process ends.

const std::vector<Operation>& catalogue() {
  static const auto* const all = [] {
    auto* operations = new std::vector<Operation>;
    for (const auto& [topic, definitions] : families()) {
      for (const Definition& definition : definitions())
        operations->push_back(operation_from(topic, definition));
    }
    std::ranges::sort(*operations, {}, &Operation::name);
    return operations;
  }();
  return *all;
}

const Operation* find_operation(std::string_view name) {
  static const auto* const by_name = [] {
    auto* table = new std::unordered_map<std::string_view, const Operation*>;
    for (const Operation& operation : catalogue()) {
      table->emplace(operation.name, &operation);
      for (const std::string& alias : operation.aliases) table->emplace(alias, &operation);
    }
    return table;
  }();
  const auto found = by_name->find(name);
  return found != by_name->end() ? found->second : nullptr;
}

}  // namespace chunkwise::internal
