#include "chunkwise/expr.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numbers>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/times.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/functions.hpp"
#include "chunkwise/linalg.hpp"
#include "chunkwise/manipulation.hpp"
#include "graph/functions.hpp"
#include "lang/aligning.hpp"
#include "lang/binding.hpp"
#include "lang/dates.hpp"
#include "lang/numbers.hpp"
#include "lang/parser.hpp"
#include "ops/definition.hpp"
#include "ops/user/user_functions.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

using Values = std::vector<Argument>;

/// `np` in `np.sin`, or `fft` in `fft.rfft`.
struct Namespace {
  /// Empty for the built-in functions.
  std::optional<Library> library{};
  /// How the names of its functions start in the catalogue, such as "fft.".
  std::string prefix{};
};

struct Callable {
  std::string name;
  /// The array of which it is a method.
  std::optional<Array> self{};
  std::optional<Library> library{};
};

/// What a part of a string stands for.
using Meaning = std::variant<Argument, Namespace, Callable>;

const Argument& value_of(const Meaning& meaning) {
  if (const auto* value = std::get_if<Argument>(&meaning)) return *value;
  fail<TypeError>("expected an array or a number, not a {}",
                  std::holds_alternative<Callable>(meaning) ? "function" : "module");
}

bool is_function(std::string_view name) { return find_operation(name) != nullptr; }

std::optional<Namespace> catalogued_namespace(std::string_view name) {
  const std::string prefix = std::string(name) + '.';
  const auto is_inside = [&](const std::string& full) { return full.starts_with(prefix); };
  for (const Operation& operation : catalogue()) {
    if (is_inside(operation.name) || std::ranges::any_of(operation.aliases, is_inside))
      return Namespace{.prefix = prefix};
  }
  return {};
}

bool is_inner_namespace(const Meaning& meaning) {
  const auto* space = std::get_if<Namespace>(&meaning);
  return space != nullptr && !space->prefix.empty();
}

std::optional<Meaning> built_in(std::string_view name) {
  if (name == "True" || name == "False") return Argument{Scalar(name == "True")};
  if (name == "None" || name == "newaxis") return Argument{};
  if (name == "pi") return Argument{Scalar(std::numbers::pi)};
  if (name == "inf") return Argument{Scalar(std::numeric_limits<double>::infinity())};
  if (name == "nan") return Argument{Scalar(std::numeric_limits<double>::quiet_NaN())};
  if (name == "np" || name == "numpy" || name == "cw") return Namespace{};
  if (name == "float" || name == "int") return Argument{name == "int" ? int64 : float64};
  if (name == "complex") return Argument{complex128};
  if (name == "datetime64" || name == "timedelta64") return Argument{DType::parse(name)};
  for (const DType dtype : kNumberDTypes) {
    if (dtype.name() == name) return Argument{dtype};
  }
  if (is_function(name)) return Callable{std::string(name)};
  return catalogued_namespace(name);
}

/// `datetime64("2020-01-31")`, or with a unit, as in `timedelta64(6, "h")`.
Scalar time_from(DType family, const Values& arguments) {
  const Argument& value = arguments.front();
  const bool is_text = value.as<std::string>() != nullptr;
  DType dtype = family.is_datetime() && is_text ? datetime_type_of(value.text()) : family;
  if (arguments.size() == 2) dtype = DType::parse(family.name() + "[" + arguments[1].text() + "]");
  return is_text ? Scalar::from_text(value.text(), dtype) : Scalar(value.integer()).cast(dtype);
}

class Interpreter {
 public:
  Interpreter(std::string_view text, const Operands& operands, const CallObserver& observer)
      : text_(text), operands_(operands), observer_(observer) {}

  Array run() {
    std::vector<Meaning> stack;
    for (const Phrase& phrase : parse_expression(text_)) {
      Meaning meaning = meaning_of(phrase, std::span(stack).last(phrase.count));
      stack.resize(stack.size() - phrase.count);
      stack.push_back(std::move(meaning));
    }
    return value_of(stack.back()).array();
  }

 private:
  [[nodiscard]] Meaning meaning_of(const Phrase& phrase, std::span<const Meaning> parts) const {
    if (phrase.kind == Phrase::Kind::Name) return look_up(phrase.token);
    if (phrase.kind == Phrase::Kind::Attribute) return attribute(parts.front(), phrase.token);
    const bool is_call = phrase.kind == Phrase::Kind::Call;
    Values values;
    for (const Meaning& part : parts.subspan(is_call ? 1 : 0)) values.push_back(value_of(part));
    return is_call ? call(phrase, parts.front(), std::move(values))
                   : evaluate(phrase, std::move(values));
  }

  [[nodiscard]] Argument evaluate(const Phrase& phrase, Values values) const {
    const Token& token = phrase.token;
    switch (phrase.kind) {
      case Phrase::Kind::Literal:
        if (token.kind == Token::Kind::Number) return {token.number};
        if (token.kind == Token::Kind::Text) return {std::string(token.spelling)};
        return {ellipsis};
      case Phrase::Kind::Operator:
        return apply_operator(token.spelling, std::move(values));
      case Phrase::Kind::Subscript:
        return subscript(values.front(), values.back());
      case Phrase::Kind::Slice:
        values.resize(3);
        return {Slice{bound(values[0]), bound(values[1]), bound(values[2]).value_or(1)}};
      case Phrase::Kind::Tuple:
        return {Argument::Sequence{std::move(values)}};
      case Phrase::Kind::List:
        return {Argument::Sequence{std::move(values), Argument::Sequence::Form::List}};
      default:
        return {};
    }
  }

  static std::optional<std::int64_t> bound(const Argument& value) {
    if (value.as<Argument::None>() != nullptr) return {};
    return value.integer();
  }

  [[nodiscard]] Meaning look_up(const Token& name) const {
    if (const auto found = operands_.find(name.spelling); found != operands_.end()) {
      const Operand& operand = found->second;
      return operand.array() != nullptr ? Argument{*operand.array()} : Argument{*operand.scalar()};
    }
    const std::size_t after = text_.find_first_not_of(' ', name.offset + name.spelling.size());
    const char next = after == std::string_view::npos ? ' ' : text_[after];
    if (next == '.') {
      if (auto library = find_library(name.spelling)) return Namespace{library};
    }
    // A bare `fft` is a forgotten operand, or is taken for a function.
    auto known = built_in(name.spelling);
    if (known && (next == '.' || !is_inner_namespace(*known))) return std::move(*known);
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

  [[nodiscard]] Argument apply_operator(std::string_view symbol, Values values) const {
    if (const auto compared = compare_with_date(symbol, values)) return {*compared};
    if (const auto number = apply_to_numbers(symbol, values)) return {*number};
    if (symbol == "@") return {matmul(values.front().array(), values.back().array())};
    align_by_name(values);
    std::vector<Operand> operands;
    for (const Argument& value : values) operands.push_back(value.operand());
    const std::span<const Function> functions = all_functions();
    const auto function = std::ranges::find_if(functions, [&](const Function& candidate) {
      return candidate.symbol == symbol && candidate.arity == std::ssize(values);
    });
    const Array result = elementwise(function->name, operands);
    return {observer_ ? observer_(function->name, values, result) : result};
  }

  [[nodiscard]] Meaning attribute(const Meaning& owner, const Token& token) const {
    const std::string_view name = token.spelling;
    const auto* space = std::get_if<Namespace>(&owner);
    const auto* value = std::get_if<Argument>(&owner);
    if (space != nullptr && space->library) {
      try {
        static_cast<void>(space->library->signature(std::string(name)));
      } catch (const KeyError& unknown) {
        fail_at(text_, token.offset, unknown.what());
      }
      return Callable{.name = std::string(name), .library = space->library};
    }
    if (is_inner_namespace(owner)) {
      const std::string full = space->prefix + std::string(name);
      if (is_function(full)) return Callable{full};
    } else if (space != nullptr) {
      // A bare `e` is more likely a forgotten operand than Euler's number.
      if (name == "e") return Argument{Scalar(std::numbers::e)};
      if (auto known = built_in(name)) return std::move(*known);
    } else if (const Array* array = value != nullptr ? value->as<Array>() : nullptr) {
      if (name == "T") return Argument{permute_dims(*array)};
      if (name == "mT") return Argument{matrix_transpose(*array)};
      if (name == "real" || name == "imag") return Argument{elementwise(name, {*array})};
      if (name == "dtype") return Argument{array->dtype()};
      if (name == "size") return Argument{Scalar(array->size())};
      if (name == "ndim") return Argument{Scalar(array->ndim())};
      if (name == "shape") return tuple_of(array->shape());
      if (is_function(name)) return Callable{std::string(name), *array};
    }
    fail_at(text_, token.offset, fmt::format("unknown attribute or function '{}'", name));
  }

  [[nodiscard]] Argument call(const Phrase& phrase, Meaning callee, Values values) const {
    const auto* called = std::get_if<Argument>(&callee);
    const DType* dtype = called != nullptr ? called->as<DType>() : nullptr;
    if (dtype != nullptr && dtype->time_unit() == TimeUnit::Generic && dtype->is_time() &&
        (values.size() == 1 || values.size() == 2)) {
      return {time_from(*dtype, values)};
    }
    if (dtype != nullptr && values.size() == 1) {
      if (const auto* number = values[0].as<Scalar>()) return {number->cast(*dtype)};
      return {values[0].array().astype(*dtype)};
    }
    // An operand may have a function's name, as in `x - mean` and `mean(x) - mean`.
    if (called != nullptr && operands_.contains(phrase.token.spelling) &&
        is_function(phrase.token.spelling)) {
      callee = Callable{std::string(phrase.token.spelling)};
    }
    const auto* function = std::get_if<Callable>(&callee);
    if (function == nullptr) fail_at(text_, phrase.token.offset, "this is not a function");

    if (function->library) {
      if (!phrase.keywords.empty()) {
        fail_at(text_, phrase.keywords.front().offset,
                "a library's function takes its arguments by position");
      }
      align_by_name(values);
      std::vector<Operand> operands;
      for (const Argument& value : values) operands.push_back(value.operand());
      return {function->library->call(function->name, operands)};
    }

    const std::size_t positional = values.size() - phrase.keywords.size();
    NamedArguments named;
    for (const Token& keyword : phrase.keywords) {
      named.emplace_back(keyword.spelling, std::move(values[positional + named.size()]));
    }
    values.resize(positional);
    if (function->self) values.insert(values.begin(), {*function->self});
    return call_with(*find_operation(function->name), std::move(values), std::move(named),
                     observer_);
  }

  static Argument subscript(const Argument& owner, const Argument& key) {
    const auto* sequence = owner.as<Argument::Sequence>();
    if (sequence == nullptr) return {owner.array()[key.key()]};
    const std::int64_t count = std::ssize(sequence->items);
    const std::int64_t index = key.integer();
    if (index < -count || index >= count) throw IndexError("sequence index out of range");
    return sequence->items[(index + count) % count];
  }

  std::string_view text_;
  const Operands& operands_;
  const CallObserver& observer_;
};

}  // namespace

Array internal::observed_expr(std::string_view text, const Operands& operands,
                              const CallObserver& observer) {
  return Interpreter(text, operands, observer).run();
}

Array expr(std::string_view text, const Operands& operands) {
  return observed_expr(text, operands, {});
}

}  // namespace chunkwise
