#include "graph/op_names.hpp"

namespace chunkwise::internal {

std::string_view stored_name(Op op) {
  // clang-format off
  switch (op) {
    case Op::Identity: return "identity";
    case Op::Zero: return "zero";
    case Op::Negate: return "negate";
    case Op::Abs: return "abs";
    case Op::Sign: return "sign";
    case Op::Square: return "square";
    case Op::Reciprocal: return "reciprocal";
    case Op::Sqrt: return "sqrt";
    case Op::Radians: return "radians";
    case Op::Degrees: return "degrees";
    case Op::Invert: return "invert";
    case Op::Floor: return "floor";
    case Op::Ceil: return "ceil";
    case Op::Trunc: return "trunc";
    case Op::Round: return "round";
    case Op::Add: return "add";
    case Op::Subtract: return "subtract";
    case Op::Multiply: return "multiply";
    case Op::Divide: return "divide";
    case Op::FloorDivide: return "floor_divide";
    case Op::Remainder: return "remainder";
    case Op::Fmod: return "fmod";
    case Op::Power: return "power";
    case Op::Min: return "min";
    case Op::Max: return "max";
    case Op::NanMin: return "nan_min";
    case Op::NanMax: return "nan_max";
    case Op::CopySign: return "copy_sign";
    case Op::NextAfter: return "next_after";
    case Op::LogAddExp: return "log_add_exp";
    case Op::And: return "and";
    case Op::Or: return "or";
    case Op::Xor: return "xor";
    case Op::ShiftLeft: return "shift_left";
    case Op::ShiftRight: return "shift_right";
    case Op::Equal: return "equal";
    case Op::NotEqual: return "not_equal";
    case Op::Less: return "less";
    case Op::LessEqual: return "less_equal";
    case Op::Greater: return "greater";
    case Op::GreaterEqual: return "greater_equal";
    case Op::IsNan: return "is_nan";
    case Op::IsInf: return "is_inf";
    case Op::IsFinite: return "is_finite";
    case Op::SignBit: return "sign_bit";
    case Op::Library: return "library";
    case Op::Cast: return "cast";
    case Op::Select: return "select";
    case Op::Require: return "require";
    case Op::User: return "user";
    case Op::Real: return "real";
    case Op::Imag: return "imag";
    case Op::Pair: return "pair";
    case Op::Host: return "host";
  }
  // clang-format on
  return {};
}

std::string_view stored_name(Fold fold) {
  // clang-format off
  switch (fold) {
    case Fold::Sum: return "sum";
    case Fold::Product: return "product";
    case Fold::Min: return "min";
    case Fold::Max: return "max";
    case Fold::NanMin: return "nan_min";
    case Fold::NanMax: return "nan_max";
    case Fold::ArgMin: return "arg_min";
    case Fold::ArgMax: return "arg_max";
    case Fold::Variance: return "variance";
    case Fold::NanVariance: return "nan_variance";
  }
  // clang-format on
  return {};
}

}  // namespace chunkwise::internal
