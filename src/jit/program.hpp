#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/node.hpp"

namespace chunkwise::internal {

/// One value in a program. Values are numbered by their place in it.
struct Instruction {
  enum class Kind : std::uint8_t {
    Input,   ///< An element of the next input array.
    Scalar,  ///< The next run-time scalar.
    Apply,
  };

  Kind kind;
  DType dtype;
  Apply apply{Op::Identity};
  std::vector<int> arguments{};
};

/// What becomes of some of a program's values.
struct Output {
  enum class Action : std::uint8_t {
    Store,   ///< Writes one value to an array.
    Update,  ///< Folds its values into the arrays of a state.
    Merge,   ///< Folds another state, given as one value for each field, into them.
    Finish,  ///< Writes the result of a state's fields, followed by the reduction's parameter.
  };

  Action action = Action::Store;
  std::vector<int> values;
  Fold fold = Fold::Sum;
  /// The type of what is folded, and of what Finish writes.
  DType folded{};
  DType result{};
};

/// Straight-line work on one element. Either all outputs fold (Update, Merge) or none does.
struct Program {
  std::vector<Instruction> instructions;
  std::vector<Output> outputs;

  int add(Instruction instruction);

  [[nodiscard]] bool folds() const;
  [[nodiscard]] std::vector<DType> input_types() const;
  /// Of each array that is written, in order.
  [[nodiscard]] std::vector<DType> output_types() const;
  /// Equal for programs that compile to the same code.
  [[nodiscard]] std::string key() const;
};

/// The fields of the state of a fold of `folded` values, before it has seen any.
std::vector<Scalar> initial_state(Fold fold, DType folded);

}  // namespace chunkwise::internal
