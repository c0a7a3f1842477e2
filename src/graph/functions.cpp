#include "graph/functions.hpp"

namespace chunkwise::internal {

namespace {

constexpr Function kFunctions[] = {
    // NOLINT(modernize-avoid-c-arrays)
    {"abs", "absolute", "", 1, TypeRule::Same, Op::Abs},
    {"acos", "arccos", "", 1, TypeRule::Floating, Op::Library},
    {"acosh", "arccosh", "", 1, TypeRule::Floating, Op::Library},
    {"add", "", "+", 2, TypeRule::Same, Op::Add},
    {"angle", "", "", 1, TypeRule::Floating, Op::Library},
    {"asin", "arcsin", "", 1, TypeRule::Floating, Op::Library},
    {"asinh", "arcsinh", "", 1, TypeRule::Floating, Op::Library},
    {"atan", "arctan", "", 1, TypeRule::Floating, Op::Library},
    {"atan2", "arctan2", "", 2, TypeRule::Floating, Op::Library},
    {"atanh", "arctanh", "", 1, TypeRule::Floating, Op::Library},
    {"bitwise_and", "", "&", 2, TypeRule::Bits, Op::And},
    {"bitwise_invert", "invert", "~", 1, TypeRule::Bits, Op::Invert},
    {"bitwise_left_shift", "left_shift", "<<", 2, TypeRule::Integer, Op::ShiftLeft},
    {"bitwise_or", "", "|", 2, TypeRule::Bits, Op::Or},
    {"bitwise_right_shift", "right_shift", ">>", 2, TypeRule::Integer, Op::ShiftRight},
    {"bitwise_xor", "", "^", 2, TypeRule::Bits, Op::Xor},
    {"cbrt", "", "", 1, TypeRule::Floating, Op::Library},
    {"ceil", "", "", 1, TypeRule::Same, Op::Ceil},
    {"conj", "conjugate", "", 1, TypeRule::Number, Op::Identity},
    {"copysign", "", "", 2, TypeRule::Floating, Op::CopySign},
    {"cos", "", "", 1, TypeRule::Floating, Op::Library},
    {"cosh", "", "", 1, TypeRule::Floating, Op::Library},
    {"deg2rad", "radians", "", 1, TypeRule::Floating, Op::Radians},
    {"divide", "true_divide", "/", 2, TypeRule::Quotient, Op::Divide},
    {"equal", "", "==", 2, TypeRule::Compare, Op::Equal},
    {"exp", "", "", 1, TypeRule::Floating, Op::Library},
    {"exp2", "", "", 1, TypeRule::Floating, Op::Library},
    {"expm1", "", "", 1, TypeRule::Floating, Op::Library},
    {"floor", "", "", 1, TypeRule::Same, Op::Floor},
    {"floor_divide", "", "//", 2, TypeRule::Number, Op::FloorDivide},
    {"fmax", "", "", 2, TypeRule::Same, Op::NanMax},
    {"fmin", "", "", 2, TypeRule::Same, Op::NanMin},
    {"fmod", "", "", 2, TypeRule::Number, Op::Fmod},
    {"greater", "", ">", 2, TypeRule::Compare, Op::Greater},
    {"greater_equal", "", ">=", 2, TypeRule::Compare, Op::GreaterEqual},
    {"hypot", "", "", 2, TypeRule::Floating, Op::Library},
    {"imag", "", "", 1, TypeRule::Same, Op::Imag},
    {"isfinite", "", "", 1, TypeRule::Classify, Op::IsFinite},
    {"isinf", "", "", 1, TypeRule::Classify, Op::IsInf},
    {"isnan", "", "", 1, TypeRule::Classify, Op::IsNan},
    {"isnat", "", "", 1, TypeRule::Classify, Op::IsNan},
    {"less", "", "<", 2, TypeRule::Compare, Op::Less},
    {"less_equal", "", "<=", 2, TypeRule::Compare, Op::LessEqual},
    {"log", "", "", 1, TypeRule::Floating, Op::Library},
    {"log10", "", "", 1, TypeRule::Floating, Op::Library},
    {"log1p", "", "", 1, TypeRule::Floating, Op::Library},
    {"log2", "", "", 1, TypeRule::Floating, Op::Library},
    {"logaddexp", "", "", 2, TypeRule::Floating, Op::LogAddExp},
    {"logical_and", "", "", 2, TypeRule::Logical, Op::And},
    {"logical_not", "", "", 1, TypeRule::Logical, Op::Invert},
    {"logical_or", "", "", 2, TypeRule::Logical, Op::Or},
    {"logical_xor", "", "", 2, TypeRule::Logical, Op::Xor},
    {"maximum", "", "", 2, TypeRule::Same, Op::Max},
    {"minimum", "", "", 2, TypeRule::Same, Op::Min},
    {"multiply", "", "*", 2, TypeRule::Same, Op::Multiply},
    {"negative", "", "-", 1, TypeRule::NotBool, Op::Negate},
    {"nextafter", "", "", 2, TypeRule::Floating, Op::NextAfter},
    {"not_equal", "", "!=", 2, TypeRule::Compare, Op::NotEqual},
    {"positive", "", "+", 1, TypeRule::NotBool, Op::Identity},
    {"pow", "power", "**", 2, TypeRule::Number, Op::Power},
    {"rad2deg", "degrees", "", 1, TypeRule::Floating, Op::Degrees},
    {"real", "", "", 1, TypeRule::Same, Op::Real},
    {"reciprocal", "", "", 1, TypeRule::Number, Op::Reciprocal},
    {"remainder", "mod", "%", 2, TypeRule::Number, Op::Remainder},
    {"rint", "", "", 1, TypeRule::Floating, Op::Round},
    {"round", "", "", 1, TypeRule::Same, Op::Round},
    {"sign", "", "", 1, TypeRule::NotBool, Op::Sign},
    {"signbit", "", "", 1, TypeRule::Classify, Op::SignBit},
    {"sin", "", "", 1, TypeRule::Floating, Op::Library},
    {"sinh", "", "", 1, TypeRule::Floating, Op::Library},
    {"sqrt", "", "", 1, TypeRule::Floating, Op::Sqrt},
    {"square", "", "", 1, TypeRule::Number, Op::Square},
    {"subtract", "", "-", 2, TypeRule::NotBool, Op::Subtract},
    {"tan", "", "", 1, TypeRule::Floating, Op::Library},
    {"tanh", "", "", 1, TypeRule::Floating, Op::Library},
    {"trunc", "", "", 1, TypeRule::Same, Op::Trunc},
};

}  // namespace

std::span<const Function> all_functions() { return kFunctions; }

const Function* find_function(std::string_view name) {
  for (const Function& function : kFunctions) {
    if (function.name == name || (!name.empty() && function.numpy_name == name)) return &function;
  }
  return nullptr;
}

}  // namespace chunkwise::internal
