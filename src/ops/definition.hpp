#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "chunkwise/catalogue.hpp"

namespace chunkwise::internal {

// How an operation enters the catalogue. Its definition stands beside its code:
//
//     std::vector<Definition> definitions() {
//       return {{"roll(a, shift, axis=None)", "Shift the elements along axes.", roll}};
//     }
//     const Catalogued kCatalogued("Rearranging", definitions);
//
// The signature is in Python's syntax. The types of the parameters are those of the C++ function.

/// As a function's first parameter: the operation's name, for functions that serve several.
struct Called {
  std::string_view name;
};

template <class T>
struct ParameterType {
  std::string_view name;
  T (Argument::*convert)() const;
};

// The C++ types that a parameter may have, besides `Argument` and an optional of one of these. The
// writer of the Python functions, python/write_operations.py, has a row for each name.
// clang-format off
template <class T> extern const ParameterType<T> kTypeOf;
template <> inline constexpr ParameterType<Array> kTypeOf<Array>{"array", &Argument::array};
template <> inline constexpr ParameterType<std::vector<Array>> kTypeOf<std::vector<Array>>{"arrays", &Argument::arrays};
template <> inline constexpr ParameterType<Operand> kTypeOf<Operand>{"operand", &Argument::operand};
template <> inline constexpr ParameterType<Scalar> kTypeOf<Scalar>{"scalar", &Argument::scalar};
template <> inline constexpr ParameterType<bool> kTypeOf<bool>{"flag", &Argument::flag};
template <> inline constexpr ParameterType<double> kTypeOf<double>{"real", &Argument::real};
template <> inline constexpr ParameterType<std::int64_t> kTypeOf<std::int64_t>{"integer", &Argument::integer};
template <> inline constexpr ParameterType<int> kTypeOf<int>{"int", &Argument::small_integer};
template <> inline constexpr ParameterType<Shape> kTypeOf<Shape>{"shape", &Argument::integers};
template <> inline constexpr ParameterType<std::vector<int>> kTypeOf<std::vector<int>>{"axis list", &Argument::small_integers};
template <> inline constexpr ParameterType<Axes> kTypeOf<Axes>{"axes", &Argument::axes};
template <> inline constexpr ParameterType<std::string> kTypeOf<std::string>{"text", &Argument::text};
template <> inline constexpr ParameterType<DType> kTypeOf<DType>{"dtype", &Argument::dtype};
// clang-format on

/// The tuple of the values, which are arrays or numbers.
template <class T>
Argument tuple_of(const std::vector<T>& values) {
  Argument::Sequence tuple;
  for (const T& value : values) tuple.items.push_back({value});
  return {std::move(tuple)};
}

/// A function or a lambda without captures, as it is called with Arguments.
class Build {
 public:
  template <class Function>
  Build(Function function) {
    bind(+function);
  }

  struct Type {
    std::string_view name;
    bool takes_none = false;
  };

  Argument operator()(Called called, const Argument* arguments) const {
    return call_(function_, called, arguments);
  }

  std::span<const Type> parameters;
  std::string_view result_type;

 private:
  using AnyFunction = void (*)();

  /// A view of text needs a string to look at.
  template <class T>
  using Held =
      std::conditional_t<std::is_same_v<T, std::string_view>, std::string, std::decay_t<T>>;

  /// Makes a call from braces, which convert its arguments in order.
  template <class Result>
  struct InOrder {
    template <class Function, class... Values>
    InOrder(Function function, Values&&... values)
        : result(function(std::forward<Values>(values)...)) {}

    Result result;
  };

  template <class T>
  static constexpr Type type_of() {
    if constexpr (std::is_same_v<T, Called> || std::is_same_v<T, Argument>) {
      return {"any"};
    } else if constexpr (requires(T optional) { optional.has_value(); }) {
      return {kTypeOf<typename T::value_type>.name, true};
    } else {
      return {kTypeOf<T>.name};
    }
  }

  template <class T>
  static T take(Called called, const Argument*& next) {
    if constexpr (std::is_same_v<T, Called>) {
      return called;
    } else if constexpr (std::is_same_v<T, Argument>) {
      return *next++;
    } else if constexpr (requires(T optional) { optional.has_value(); }) {
      if (next->as<Argument::None>() == nullptr) return take<typename T::value_type>(called, next);
      ++next;
      return std::nullopt;
    } else {
      return (next++->*kTypeOf<T>.convert)();
    }
  }

  static Argument given(Argument&& result);
  static Argument given(const Array& result);
  static Argument given(const std::vector<Array>& results);
  static Argument given(const Shape& shape);

  template <class Result, class... Taken>
  void bind(Result (*function)(Taken...)) {
    static constexpr std::array kTypes{type_of<Held<Taken>>()...};
    parameters = std::span(kTypes).subspan((std::is_same_v<Taken, Called> || ...) ? 1 : 0);
    result_type = type_of<Result>().name;
    function_ = reinterpret_cast<AnyFunction>(function);
    call_ = [](AnyFunction any, Called called, const Argument* next) {
      const auto typed = reinterpret_cast<Result (*)(Taken...)>(any);
      return given(InOrder<Result>{typed, take<Held<Taken>>(called, next)...}.result);
    };
  }

  // A std::function and a tuple would be plainer, but take long to compile for each signature.
  AnyFunction function_;
  Argument (*call_)(AnyFunction, Called, const Argument*);
};

struct Definition {
  /// Parameters called `out`, `device`, `overwrite_input`, `optimize`, `assume_unique` or `stable`
  /// are there for NumPy's sake, and `build` has none for them.
  std::string signature;
  /// Its first sentence goes into the reference.
  std::string doc;
  Build build;
  std::vector<std::string> aliases{};
  /// False if its axes are new, or are not those of its first argument.
  bool takes_dimension_names = true;
};

/// Enters operations into the catalogue. Define it as a constant. `topic` is their heading in the
/// reference, and `definitions` is called when the catalogue is first used.
class Catalogued {
 public:
  Catalogued(std::string_view topic, std::vector<Definition> (*definitions)()) noexcept;
};

}  // namespace chunkwise::internal
