#include "lang/binding.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.hpp"
#include "lang/parser.hpp"

namespace chunkwise::internal {

namespace {

/// Counted from the end, which stays right when `subject` is broadcast.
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

/// A default is None, a bool, a number or text.
Argument default_of(const Parameter& parameter) {
  const std::vector<Phrase> phrases = parse_expression(parameter.fallback);
  const Token& token = phrases.front().token;
  if (token.kind == Token::Kind::Text) return {std::string(token.spelling)};
  if (token.kind == Token::Kind::Number) {
    return {parameter.fallback.starts_with('-') ? Scalar(-token.number.as<std::int64_t>())
                                                : token.number};
  }
  return token.spelling == "None" ? Argument() : Argument{Scalar(token.spelling == "True")};
}

/// Gives out the arguments of a call, one parameter after another.
class Matcher {
 public:
  Matcher(const std::string& function, std::vector<Argument> positional, NamedArguments named)
      : function_(function), positional_(std::move(positional)), named_(std::move(named)) {}

  Argument take(const Parameter& parameter) {
    if (parameter.is_variadic) return rest();
    if (taken_ < positional_.size()) return positional_[taken_++];
    const auto found =
        std::ranges::find(named_, parameter.name, &NamedArguments::value_type::first);
    if (found != named_.end()) {
      Argument value = std::move(found->second);
      named_.erase(found);
      return value;
    }
    if (parameter.fallback.empty())
      fail<TypeError>("{} needs the argument '{}'", function_, parameter.name);
    return default_of(parameter);
  }

  /// NumPy's methods take a shape or an order of axes as separate arguments too.
  void pack_separate_axes() {
    if (positional_.size() < 3 || positional_[1].as<Argument::Sequence>() != nullptr) return;
    taken_ = 1;
    positional_ = {positional_.front(), rest()};
    taken_ = 0;
  }

  void finish() const {
    if (taken_ < positional_.size()) {
      fail<TypeError>("{} takes {} argument{} by position, not {}", function_, taken_,
                      taken_ == 1 ? "" : "s", positional_.size());
    }
    if (!named_.empty()) {
      fail<TypeError>("{} got an unexpected or repeated argument '{}'", function_, named_[0].first);
    }
  }

 private:
  Argument rest() {
    const auto first = static_cast<std::ptrdiff_t>(std::exchange(taken_, positional_.size()));
    return {Argument::Sequence{{positional_.begin() + first, positional_.end()}}};
  }

  const std::string& function_;
  std::vector<Argument> positional_;
  std::size_t taken_ = 0;
  NamedArguments named_;
};

}  // namespace

Argument call_with(const Operation& operation, std::vector<Argument> positional,
                   NamedArguments named) {
  Matcher matcher(operation.name, std::move(positional), std::move(named));
  if (operation.name == "reshape" || operation.name == "permute_dims") matcher.pack_separate_axes();
  try {
    std::vector<Argument> arguments;
    for (const Parameter& parameter : operation.parameters) {
      if (parameter.type.empty()) continue;
      Argument value = matcher.take(parameter);
      if (parameter.type.starts_with("ax") && operation.takes_dimension_names)
        number_axes(value, arguments.front());
      if (parameter.reaches_operation()) {
        arguments.push_back(std::move(value));
      } else if (parameter.type != "ignored" && value.as<Argument::None>() == nullptr) {
        fail<TypeError>("{} takes no '{}' in a string", operation.name, parameter.name);
      }
    }
    matcher.finish();
    return operation.call(arguments);
  } catch (const TypeError& error) {
    if (!std::string_view(error.what()).starts_with("expected")) throw;
    fail<TypeError>("{}: {}", operation.name, error.what());
  }
}

}  // namespace chunkwise::internal
