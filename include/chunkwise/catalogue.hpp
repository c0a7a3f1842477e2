#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"

// The catalogue of operations, from which expression strings, the Python functions and their
// reference derive. Like all of `internal`, it may change in any release.

#pragma GCC visibility push(default)
namespace chunkwise::internal {

/// A value that is given to an operation or comes from one, in a language that has no static types.
struct Argument {
  struct None {};
  struct Sequence {
    /// The items of a mapping are pairs of a key and a value.
    enum class Form : std::uint8_t { List, Tuple, Mapping };
    std::vector<Argument> items;
    Form form = Form::Tuple;
  };

  std::variant<None, Scalar, Array, std::string, DType, Slice, Ellipsis, Sequence> content;

  /// Null if it is of another kind.
  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&content);
  }

  // These throw TypeError for a value that is of no such kind.

  [[nodiscard]] Operand operand() const;
  /// A sequence is stacked, as `np.array` does.
  [[nodiscard]] Array array() const;
  [[nodiscard]] std::vector<Array> arrays() const;
  [[nodiscard]] Scalar scalar() const;
  [[nodiscard]] bool flag() const { return scalar().as<bool>(); }
  [[nodiscard]] double real() const { return scalar().as<double>(); }
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] int small_integer() const;
  /// One integer, or a sequence of them.
  [[nodiscard]] Shape integers() const;
  [[nodiscard]] std::vector<int> small_integers() const;
  [[nodiscard]] Axes axes() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Key key() const;
};

struct Parameter {
  /// "/" and "*" are no parameters but Python's marks, and have no type.
  std::string name;
  /// What it takes, such as "array" or "axes". The types "out", "device" and "ignored" are those of
  /// parameters that only NumPy or the array API standard need, which the operation never sees.
  std::string_view type{};
  bool takes_none = false;
  /// Whether it takes all further arguments, as one sequence.
  bool is_variadic = false;
  /// Its default, in Python's syntax. Empty if it has none.
  std::string fallback{};

  [[nodiscard]] bool reaches_operation() const {
    return !type.empty() && type != "out" && type != "device" && type != "ignored";
  }
};

struct Operation {
  std::string name;
  std::vector<std::string> aliases;
  /// Its heading in the reference, and its `help`.
  std::string_view topic;
  std::string doc;
  std::vector<Parameter> parameters;
  /// "array", "arrays", "shape" or "any".
  std::string_view result_type;
  /// Whether the names of its first argument's dimensions can stand for its axes.
  bool takes_dimension_names;
  /// Takes one argument for each parameter that reaches the operation.
  std::function<Argument(std::span<const Argument>)> call;
};

/// All operations, in the order of their names.
const std::vector<Operation>& catalogue();

/// By its name or an alias. Null if there is none.
const Operation* find_operation(std::string_view name);

}  // namespace chunkwise::internal
#pragma GCC visibility pop
