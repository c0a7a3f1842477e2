#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numbers>

#include "base/dtypes.hpp"
#include "base/times.hpp"
#include "chunkwise/chunkwise.hpp"
#include "graph/functions.hpp"
#include "lang/calls.hpp"
#include "lang/parser.hpp"
#include "ops/user/registry.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

using Values = std::vector<TextValue>;

std::optional<TextValue> built_in(std::string_view name) {
  if (name == "True" || name == "False") return TextValue{Scalar(name == "True")};
  if (name == "None" || name == "newaxis") return TextValue{};
  if (name == "pi") return TextValue{Scalar(std::numbers::pi)};
  if (name == "inf") return TextValue{Scalar(std::numeric_limits<double>::infinity())};
  if (name == "nan") return TextValue{Scalar(std::numeric_limits<double>::quiet_NaN())};
  if (name == "np" || name == "numpy" || name == "cw") return TextValue{TextValue::Namespace{}};
  if (name == "float" || name == "int") return TextValue{name == "int" ? int64 : float64};
  if (name == "complex") return TextValue{complex128};
  if (name == "datetime64" || name == "timedelta64") return TextValue{DType::parse(name)};
  for (const DType dtype : kNumberDTypes) {
    if (dtype.name() == name) return TextValue{dtype};
  }
  if (is_function(name)) return TextValue{TextValue::Callable{std::string(name)}};
  return {};
}

/// `datetime64("2020-01-31")`, or with a unit, as in `timedelta64(6, "h")`.
Scalar time_from(DType family, const Values& arguments) {
  const TextValue& value = arguments.front();
  const bool is_text = value.as<std::string>() != nullptr;
  DType dtype = family.is_datetime() && is_text ? datetime_type_of(value.text()) : family;
  if (arguments.size() == 2) dtype = DType::parse(family.name() + "[" + arguments[1].text() + "]");
  return is_text ? Scalar::from_text(value.text(), dtype) : Scalar(value.integer()).cast(dtype);
}

class Interpreter {
 public:
  Interpreter(std::string_view text, const Operands& operands) : text_(text), operands_(operands) {}

  Array run() {
    Values stack;
    for (const Phrase& phrase : parse_expression(text_)) {
      const auto first = stack.end() - static_cast<std::ptrdiff_t>(phrase.count);
      Values values(std::make_move_iterator(first), std::make_move_iterator(stack.end()));
      stack.erase(first, stack.end());
      stack.push_back(evaluate(phrase, std::move(values)));
    }
    return stack.back().array();
  }

 private:
  TextValue evaluate(const Phrase& phrase, Values values) const {
    const Token& token = phrase.token;
    switch (phrase.kind) {
      case Phrase::Kind::Literal:
        if (token.kind == Token::Kind::Number) return {token.number};
        if (token.kind == Token::Kind::Text) return {std::string(token.spelling)};
        return {ellipsis};
      case Phrase::Kind::Name:
        return look_up(token);
      case Phrase::Kind::Operator:
        return apply_operator(token.spelling, values);
      case Phrase::Kind::Attribute:
        return attribute(values.front(), token);
      case Phrase::Kind::Call:
        return call(phrase, std::move(values));
      case Phrase::Kind::Subscript:
        return subscript(values.front(), values.back());
      case Phrase::Kind::Slice:
        values.resize(3);
        return {Slice{bound(values[0]), bound(values[1]), bound(values[2]).value_or(1)}};
      case Phrase::Kind::Tuple:
      case Phrase::Kind::List:
        return {TextValue::Sequence{std::move(values), phrase.kind == Phrase::Kind::Tuple}};
      default:
        return {};
    }
  }

  static std::optional<std::int64_t> bound(const TextValue& value) {
    if (value.as<TextValue::None>() != nullptr) return {};
    return value.integer();
  }

  [[nodiscard]] TextValue look_up(const Token& name) const {
    if (const auto found = operands_.find(name.spelling); found != operands_.end()) {
      const Operand& operand = found->second;
      return operand.array() != nullptr ? TextValue{*operand.array()}
                                        : TextValue{*operand.scalar()};
    }
    const std::size_t after = text_.find_first_not_of(' ', name.offset + name.spelling.size());
    const char next = after == std::string_view::npos ? ' ' : text_[after];
    if (next == '.') {
      if (auto library = find_library(name.spelling)) return {TextValue::Namespace{library}};
    }
    if (auto known = built_in(name.spelling)) return std::move(*known);
    if (next == '(') {
      fail_at(text_, name.offset, fmt::format("unknown function '{}'", name.spelling));
    }
    std::vector<std::string_view> names;
    for (const auto& entry : operands_) names.push_back(entry.first);
    fail_at(text_, name.offset,
            fmt::format("unknown name '{}'; {}{}{}", name.spelling,
                        next == '.' ? "no library is loaded under it, and " : "",
                        names.empty() ? "there are no operands" : "the operands are ",
                        fmt::join(names, ", ")));
  }

  static TextValue apply_operator(std::string_view symbol, const Values& values) {
    if (const auto number = apply_to_numbers(symbol, values)) return {*number};
    if (symbol == "@") return {matmul(values.front().array(), values.back().array())};
    std::vector<Operand> operands;
    for (const TextValue& value : values) operands.push_back(value.operand());
    const std::span<const Function> functions = all_functions();
    const auto function = std::ranges::find_if(functions, [&](const Function& candidate) {
      return candidate.symbol == symbol && candidate.arity == std::ssize(values);
    });
    return {elementwise(function->name, operands)};
  }

  [[nodiscard]] TextValue attribute(const TextValue& owner, const Token& token) const {
    const std::string_view name = token.spelling;
    const auto* space = owner.as<TextValue::Namespace>();
    if (space != nullptr && space->library) {
      try {
        static_cast<void>(space->library->signature(std::string(name)));
      } catch (const KeyError& unknown) {
        fail_at(text_, token.offset, unknown.what());
      }
      return {TextValue::Callable{.name = std::string(name), .library = space->library}};
    }
    if (space != nullptr) {
      // A bare `e` is more likely a forgotten operand than Euler's number.
      if (name == "e") return {Scalar(std::numbers::e)};
      if (auto known = built_in(name)) return std::move(*known);
    } else if (const auto* array = owner.as<Array>()) {
      if (name == "T") return {permute_dims(*array)};
      if (name == "mT") return {matrix_transpose(*array)};
      if (name == "real" || name == "imag") return {elementwise(name, {*array})};
      if (name == "dtype") return {array->dtype()};
      if (name == "size") return {Scalar(array->size())};
      if (name == "ndim") return {Scalar(array->ndim())};
      if (name == "shape") {
        TextValue::Sequence shape{{}, true};
        for (const std::int64_t extent : array->shape()) shape.items.push_back({Scalar(extent)});
        return {std::move(shape)};
      }
      if (is_function(name)) return {TextValue::Callable{std::string(name), *array}};
    }
    fail_at(text_, token.offset, fmt::format("unknown attribute or function '{}'", name));
  }

  [[nodiscard]] TextValue call(const Phrase& phrase, Values values) const {
    TextValue callee = std::move(values.front());
    values.erase(values.begin());
    const auto* dtype = callee.as<DType>();
    if (dtype != nullptr && dtype->time_unit() == TimeUnit::Generic && dtype->is_time() &&
        (values.size() == 1 || values.size() == 2)) {
      return {time_from(*dtype, values)};
    }
    if (dtype != nullptr && values.size() == 1) {
      if (const auto* number = values[0].as<Scalar>()) return {number->cast(*dtype)};
      return {values[0].array().astype(*dtype)};
    }
    // An operand may have a function's name, as in `x - mean` and `mean(x) - mean`.
    const bool is_operand = callee.as<Array>() != nullptr || callee.as<Scalar>() != nullptr;
    if (is_operand && operands_.contains(phrase.token.spelling) &&
        is_function(phrase.token.spelling)) {
      callee = {TextValue::Callable{std::string(phrase.token.spelling)}};
    }
    const auto* function = callee.as<TextValue::Callable>();
    if (function == nullptr) fail_at(text_, phrase.token.offset, "this is not a function");

    if (function->library) {
      if (!phrase.keywords.empty()) {
        fail_at(text_, phrase.keywords.front().offset,
                "a library's function takes its arguments by position");
      }
      std::vector<Operand> operands;
      for (const TextValue& value : values) operands.push_back(value.operand());
      return {function->library->call(function->name, operands)};
    }

    const std::size_t positional = values.size() - phrase.keywords.size();
    std::vector<std::pair<std::string, TextValue>> named;
    for (const Token& keyword : phrase.keywords) {
      named.emplace_back(keyword.spelling, std::move(values[positional + named.size()]));
    }
    values.resize(positional);
    if (function->self) values.insert(values.begin(), {*function->self});
    return {call_function({function->name, std::move(values), std::move(named)})};
  }

  static TextValue subscript(const TextValue& owner, const TextValue& key) {
    const auto* sequence = owner.as<TextValue::Sequence>();
    if (sequence == nullptr) return {owner.array()[key.key()]};
    const std::int64_t count = std::ssize(sequence->items);
    const std::int64_t index = key.integer();
    if (index < -count || index >= count) throw IndexError("sequence index out of range");
    return sequence->items[(index + count) % count];
  }

  std::string_view text_;
  const Operands& operands_;
};

}  // namespace

Array expr(std::string_view text, const Operands& operands) {
  return Interpreter(text, operands).run();
}

}  // namespace chunkwise
