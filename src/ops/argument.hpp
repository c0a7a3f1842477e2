#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"
#include "chunkwise/functions.hpp"

namespace chunkwise::internal {

/// What a part of an expression string stands for. The conversions throw TypeError.
class TextValue {
 public:
  struct None {};
  struct Sequence {
    std::vector<TextValue> items;
    bool is_tuple;
  };
  /// `np` in `np.sin`.
  struct Namespace {
    /// Empty for the built-in functions.
    std::optional<Library> library{};
  };
  struct Callable {
    std::string name;
    /// The array of which it is a method.
    std::optional<Array> self{};
    std::optional<Library> library{};
  };

  std::variant<None, Scalar, Array, std::string, DType, Slice, Ellipsis, Sequence, Namespace,
               Callable>
      content;

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&content);
  }

  [[nodiscard]] Operand operand() const;
  /// A sequence is stacked, as `np.array` does.
  [[nodiscard]] Array array() const;
  [[nodiscard]] std::vector<Array> arrays() const;
  [[nodiscard]] Scalar scalar() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] int small_integer() const;
  /// One integer, or a sequence of them.
  [[nodiscard]] Shape integers() const;
  [[nodiscard]] std::vector<int> small_integers() const;
  [[nodiscard]] Axes axes() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Key key() const;

 private:
  [[noreturn]] void refuse(std::string_view wanted) const;
};

/// Python's result for an operator on one or two plain numbers, which is again a plain number.
/// Empty where the engine's own result is the same, and for numbers that have a type.
std::optional<Scalar> apply_to_numbers(std::string_view symbol,
                                       const std::vector<TextValue>& values);

}  // namespace chunkwise::internal
