#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace chunkwise::internal {

/// What a kernel can do to values. Unless noted, operands and result have one type.
enum class Op : std::uint8_t {
  // clang-format off
  Identity, Zero, Negate, Abs, Sign, Square, Reciprocal, Sqrt, Radians, Degrees, Invert,
  Floor, Ceil, Trunc, Round,
  Add, Subtract, Multiply, Divide, FloorDivide, Remainder, Fmod, Power,
  Min, Max, NanMin, NanMax, CopySign, NextAfter, LogAddExp,
  And, Or, Xor, ShiftLeft, ShiftRight,
  // These give bools.
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, IsNan, IsInf, IsFinite, SignBit,
  // clang-format on
  Library,  ///< The C math function whose name is the operation's text.
  Cast,     ///< To the result's type.
  Select,   ///< Of a bool, and the values for true and for false.
  Require,  ///< Of a bool and a value: the value, or a ValueError with the operation's text.
  User,     ///< The operation's code, on arguments of any types.
  // Kernels know complex numbers only by these three. graph/complex.cpp makes the rest of them.
  Real,
  Imag,
  Pair,  ///< Of a real and an imaginary part.
  Host,  ///< The loop in runtime/kernels/host_loops.cpp that the operation's text names.
};

/// The type in which a function computes, given the common type of its operands.
enum class TypeRule : std::uint8_t {
  Same,
  NotBool,   ///< The same; bool is refused.
  Number,    ///< The same; bool becomes int8.
  Integer,   ///< As Number; floats are refused.
  Bits,      ///< The same; floats are refused.
  Floating,  ///< The smallest float that holds the operands.
  Quotient,  ///< Integers become float64.
  Compare,   ///< The same, exactly even for int64 with uint64; the result is bool.
  Classify,  ///< As Floating; the result is bool.
  Logical,   ///< bool.
};

/// An element-wise function of the public API.
struct Function {
  std::string_view name;
  std::string_view numpy_name;
  std::string_view symbol;
  int arity;
  TypeRule rule;
  Op op;
};

std::span<const Function> all_functions();

/// By either name. Null if there is none.
const Function* find_function(std::string_view name);

}  // namespace chunkwise::internal
