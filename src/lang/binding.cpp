#include "lang/binding.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "lang/aligning.hpp"
#include "lang/parser.hpp"

namespace chunkwise::internal {

namespace {

/// The axis of that name, counted from the end, which stays right when `subject` is broadcast.
int axis_named(const std::string& name, const Argument& subject) {
  const bool is_list = subject.as<Argument::Sequence>() != nullptr;
  for (const Array& array : is_list ? subject.arrays() : std::vector{subject.array()}) {
    const Dims dims = array.dims();
    if (dims.empty()) continue;
    const auto count = name.empty() ? 0 : std::ranges::count(dims, name);
    if (count == 1) return static_cast<int>(std::ranges::find(dims, name) - dims.end());
    fail<ValueError>("{} dimension is called '{}'; the dimensions are ({})",
                     count == 0 ? "no" : "more than one", name, fmt::join(dims, ", "));
  }
  fail<ValueError>("no dimension is called '{}'; these axes have no names, so give a number", name);
}

/// Replaces the names of dimensions of `subject` by their numbers.
void number_axes(Argument& value, const Argument& subject) {
  const auto resolve = [&](Argument& item) {
    if (item.as<std::string>() != nullptr) item = {Scalar(axis_named(item.text(), subject))};
  };
  resolve(value);
  if (auto* sequence = std::get_if<Argument::Sequence>(&value.content)) {
    std::ranges::for_each(sequence->items, resolve);
  }
}

/// None, a bool, a number or text.
Argument literal_from(std::string_view text) {
  const std::vector<Phrase> phrases = parse_expression(text);
  const Token& token = phrases.front().token;
  if (token.kind == Token::Kind::Text) return {std::string(token.spelling)};
  if (token.kind == Token::Kind::Number) {
    return {text.starts_with('-') ? Scalar(-token.number.as<std::int64_t>()) : token.number};
  }
  if (token.spelling == "nan") return {Scalar(std::numeric_limits<double>::quiet_NaN())};
  return token.spelling == "None" ? Argument() : Argument{Scalar(token.spelling == "True")};
}

/// A default is a literal, or a tuple of them.
Argument default_of(const Parameter& parameter) {
  std::string_view text = parameter.fallback;
  if (!text.starts_with('(')) return literal_from(text);
  Argument::Sequence tuple;
  for (text.remove_prefix(1); !text.empty();) {
    const std::size_t end = text.find_first_of(",)");
    tuple.items.push_back(literal_from(text.substr(0, end)));
    text.remove_prefix(std::min(end + 2, text.size()));
  }
  return {std::move(tuple)};
}

/// Removes the argument for `parameter` from those of a call that are left, or gives its default.
Argument take_argument(const std::string& function, const Parameter& parameter,
                       std::span<const Argument>& positional, NamedArguments& named) {
  if (parameter.is_variadic) {
    const auto rest = std::exchange(positional, {});
    return {Argument::Sequence{{rest.begin(), rest.end()}}};
  }
  if (!positional.empty()) return std::exchange(positional, positional.subspan(1)).front();
  const auto found = std::ranges::find(named, parameter.name, &NamedArguments::value_type::first);
  if (found != named.end()) {
    Argument value = std::move(found->second);
    named.erase(found);
    return value;
  }
  if (parameter.fallback.empty())
    fail<TypeError>("{} needs the argument '{}'", function, parameter.name);
  return default_of(parameter);
}

}  // namespace

Argument call_with(const Operation& operation, std::vector<Argument> positional,
                   NamedArguments named, const CallObserver& observer) {
  const std::string& name = operation.name;
  // NumPy's methods take a shape or an order of axes as separate arguments too.
  if ((name == "reshape" || name == "permute_dims") && positional.size() > 2 &&
      positional[1].as<Argument::Sequence>() == nullptr) {
    const Argument axes{Argument::Sequence{{positional.begin() + 1, positional.end()}}};
    positional = {positional.front(), axes};
  }
  std::span<const Argument> left = positional;
  try {
    std::vector<Argument> arguments;
    for (const Parameter& parameter : operation.parameters) {
      if (parameter.type.empty()) continue;
      Argument value = take_argument(name, parameter, left, named);
      if (parameter.type.starts_with("ax") && operation.takes_dimension_names)
        number_axes(value, arguments.front());
      if (parameter.reaches_operation()) {
        arguments.push_back(std::move(value));
      } else if (parameter.type != "ignored" && value.as<Argument::None>() == nullptr) {
        fail<TypeError>("{} takes no '{}' in a string", name, parameter.name);
      }
    }
    if (!left.empty()) {
      const std::size_t taken = positional.size() - left.size();
      fail<TypeError>("{} takes {} argument{} by position, not {}", name, taken,
                      taken == 1 ? "" : "s", positional.size());
    }
    if (!named.empty()) {
      fail<TypeError>("{} got an unexpected or repeated argument '{}'", name, named[0].first);
    }
    if (is_elementwise(name)) align_by_name(arguments);
    const Argument result = operation.call(arguments);
    const Array* array = result.as<Array>();
    return array != nullptr && observer ? Argument{observer(name, arguments, *array)} : result;
  } catch (const TypeError& error) {
    if (!std::string_view(error.what()).starts_with("expected")) throw;
    fail<TypeError>("{}: {}", name, error.what());
  }
}

}  // namespace chunkwise::internal
