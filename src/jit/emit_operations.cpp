#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include <cmath>
#include <numbers>
#include <stdexcept>

#include "base/dtypes.hpp"
#include "jit/emitter.hpp"

namespace chunkwise::internal {

namespace {

using llvm::CmpInst;
namespace intrinsic = llvm::Intrinsic;

llvm::Type* with_elements(Value like, llvm::Type* element) {
  return like->getType()->getWithNewType(element);
}

Value bits_of(llvm::IRBuilder<>& ir, Value x) {
  return ir.CreateBitCast(x, with_elements(x, ir.getIntNTy(x->getType()->getScalarSizeInBits())));
}

Value compare(llvm::IRBuilder<>& ir, Op op, DType dtype, Value x, Value y) {
  const auto by_type = [&](auto for_floats, auto for_signed, auto for_unsigned) {
    if (dtype.is_float()) return ir.CreateCmp(for_floats, x, y);
    return ir.CreateCmp(dtype.is_signed() ? for_signed : for_unsigned, x, y);
  };
  switch (op) {
    case Op::Equal:
      return by_type(CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ, CmpInst::ICMP_EQ);
    case Op::NotEqual:
      return by_type(CmpInst::FCMP_UNE, CmpInst::ICMP_NE, CmpInst::ICMP_NE);
    case Op::Less:
      return by_type(CmpInst::FCMP_OLT, CmpInst::ICMP_SLT, CmpInst::ICMP_ULT);
    case Op::LessEqual:
      return by_type(CmpInst::FCMP_OLE, CmpInst::ICMP_SLE, CmpInst::ICMP_ULE);
    case Op::Greater:
      return by_type(CmpInst::FCMP_OGT, CmpInst::ICMP_SGT, CmpInst::ICMP_UGT);
    case Op::GreaterEqual:
      return by_type(CmpInst::FCMP_OGE, CmpInst::ICMP_SGE, CmpInst::ICMP_UGE);
    default:
      return nullptr;
  }
}

/// C's fmod, which takes one element at a time. So it is called only for a vector with a quotient
/// that is too large to be exact, or an infinite divisor.
Value truncated_remainder(const Emitter& e, Value x, Value y) {
  llvm::IRBuilder<>& ir = e.ir;
  Value dividend = e.magnitude(x);
  Value divisor = e.magnitude(y);
  // Rounding may have made it greater by one. Either way, the fused product leaves an exact rest.
  Value quotient = ir.CreateUnaryIntrinsic(intrinsic::trunc, ir.CreateFDiv(dividend, divisor));
  Value rest = ir.CreateIntrinsic(intrinsic::fma, {x->getType()},
                                  {ir.CreateFNeg(quotient), divisor, dividend});
  Value is_negative = ir.CreateFCmpOLT(rest, Emitter::real(x, 0));
  Value quick =
      ir.CreateCopySign(ir.CreateSelect(is_negative, ir.CreateFAdd(rest, divisor), rest), x);
  const double exact_below = std::ldexp(1, x->getType()->getFPMantissaWidth() - 1);
  Value is_hard = ir.CreateOr(ir.CreateFCmpOGE(quotient, Emitter::real(x, exact_below)),
                              e.compare_to_infinity(CmpInst::FCMP_OEQ, y));

  llvm::BasicBlock* before = ir.GetInsertBlock();
  auto* hard = llvm::BasicBlock::Create(ir.getContext(), "", before->getParent());
  auto* after = llvm::BasicBlock::Create(ir.getContext(), "", before->getParent());
  ir.CreateCondBr(ir.CreateOrReduce(is_hard), hard, after);
  ir.SetInsertPoint(hard);
  Value slow = ir.CreateFRem(x, y);
  ir.CreateBr(after);
  ir.SetInsertPoint(after);
  llvm::PHINode* result = ir.CreatePHI(x->getType(), 2);
  result->addIncoming(quick, before);
  result->addIncoming(slow, hard);
  return result;
}

/// Python's floor division or remainder.
Value divide_floats(const Emitter& e, Op op, Value x, Value y) {
  llvm::IRBuilder<>& ir = e.ir;
  Value zero = Emitter::real(x, 0);
  Value one = Emitter::real(x, 1);
  Value truncated = truncated_remainder(e, x, y);
  Value is_exact = ir.CreateFCmpOEQ(truncated, zero);
  Value wraps =
      ir.CreateAnd(ir.CreateNot(is_exact),
                   ir.CreateXor(ir.CreateFCmpOLT(y, zero), ir.CreateFCmpOLT(truncated, zero)));
  if (op == Op::Remainder) {
    return ir.CreateSelect(is_exact, ir.CreateCopySign(zero, y),
                           ir.CreateSelect(wraps, ir.CreateFAdd(truncated, y), truncated));
  }
  // Nearly a whole number, since the remainder is exact; it only has to be rounded to one.
  Value quotient = ir.CreateFDiv(ir.CreateFSub(x, truncated), y);
  quotient = ir.CreateSelect(wraps, ir.CreateFSub(quotient, one), quotient);
  Value whole = ir.CreateUnaryIntrinsic(intrinsic::floor, quotient);
  whole = ir.CreateSelect(ir.CreateFCmpOGT(ir.CreateFSub(quotient, whole), Emitter::real(x, 0.5)),
                          ir.CreateFAdd(whole, one), whole);
  Value plain = ir.CreateFDiv(x, y);
  whole = ir.CreateSelect(ir.CreateFCmpOEQ(quotient, zero), ir.CreateCopySign(zero, plain), whole);
  return ir.CreateSelect(ir.CreateFCmpOEQ(y, zero), plain, whole);
}

Value next_after(const Emitter& e, Value x, Value y) {
  llvm::IRBuilder<>& ir = e.ir;
  Value zero = Emitter::real(x, 0);
  Value bits = bits_of(ir, x);
  Value grows = ir.CreateICmpEQ(ir.CreateFCmpOLT(x, y), ir.CreateFCmpOGT(x, zero));
  Value step = ir.CreateSelect(grows, Emitter::integer(bits, 1), Emitter::integer(bits, -1));
  Value next = ir.CreateBitCast(ir.CreateAdd(bits, step), x->getType());
  Value smallest = ir.CreateBitCast(Emitter::integer(bits, 1), x->getType());
  next = ir.CreateSelect(ir.CreateFCmpOEQ(x, zero), ir.CreateCopySign(smallest, y), next);
  next = ir.CreateSelect(ir.CreateFCmpOEQ(x, y), y, next);
  return ir.CreateSelect(ir.CreateFCmpUNO(x, y), ir.CreateFAdd(x, y), next);
}

Value log_add_exp(const Emitter& e, Value x, Value y) {
  llvm::IRBuilder<>& ir = e.ir;
  Value smaller_share = e.math("exp", {ir.CreateFNeg(e.magnitude(ir.CreateFSub(x, y)))});
  // Equal infinities have no difference.
  Value excess = ir.CreateSelect(ir.CreateFCmpOEQ(x, y), Emitter::real(x, std::numbers::ln2),
                                 e.math("log1p", {smaller_share}));
  return ir.CreateFAdd(ir.CreateSelect(ir.CreateFCmpOGT(x, y), x, y), excess);
}

Value apply_to_floats(const Emitter& e, Op op, Value x, Value y) {
  constexpr double kHalfTurn = 180;
  llvm::IRBuilder<>& ir = e.ir;
  const auto first_if = [&](Value wins, Value or_is_nan) {
    return ir.CreateSelect(ir.CreateOr(wins, e.is_nan(or_is_nan)), x, y);
  };
  Value zero = Emitter::real(x, 0);
  // clang-format off
  switch (op) {
    case Op::Negate: return ir.CreateFNeg(x);
    case Op::Abs: return e.magnitude(x);
    case Op::Sign:
      return ir.CreateSelect(ir.CreateFCmpONE(x, zero), ir.CreateCopySign(Emitter::real(x, 1), x),
                             ir.CreateFAdd(x, zero));
    case Op::Square: return ir.CreateFMul(x, x);
    case Op::Reciprocal: return ir.CreateFDiv(Emitter::real(x, 1), x);
    case Op::Sqrt: return ir.CreateUnaryIntrinsic(intrinsic::sqrt, x);
    case Op::Radians: return ir.CreateFMul(x, Emitter::real(x, std::numbers::pi / kHalfTurn));
    case Op::Degrees: return ir.CreateFMul(x, Emitter::real(x, kHalfTurn / std::numbers::pi));
    case Op::Floor: return ir.CreateUnaryIntrinsic(intrinsic::floor, x);
    case Op::Ceil: return ir.CreateUnaryIntrinsic(intrinsic::ceil, x);
    case Op::Trunc: return ir.CreateUnaryIntrinsic(intrinsic::trunc, x);
    case Op::Round: return ir.CreateUnaryIntrinsic(intrinsic::rint, x);
    case Op::Add: return ir.CreateFAdd(x, y);
    case Op::Subtract: return ir.CreateFSub(x, y);
    case Op::Multiply: return ir.CreateFMul(x, y);
    case Op::Divide: return ir.CreateFDiv(x, y);
    case Op::FloorDivide:
    case Op::Remainder: return divide_floats(e, op, x, y);
    case Op::Fmod: return truncated_remainder(e, x, y);
    case Op::Power: return e.math("pow", {x, y});
    case Op::Min: return first_if(ir.CreateFCmpOLT(x, y), x);
    case Op::Max: return first_if(ir.CreateFCmpOGT(x, y), x);
    case Op::NanMin: return first_if(ir.CreateFCmpOLT(x, y), y);
    case Op::NanMax: return first_if(ir.CreateFCmpOGT(x, y), y);
    case Op::CopySign: return ir.CreateCopySign(x, y);
    case Op::NextAfter: return next_after(e, x, y);
    case Op::LogAddExp: return log_add_exp(e, x, y);
    case Op::IsNan: return e.is_nan(x);
    case Op::IsInf: return e.compare_to_infinity(CmpInst::FCMP_OEQ, x);
    case Op::IsFinite: return e.compare_to_infinity(CmpInst::FCMP_OLT, x);
    case Op::SignBit: return ir.CreateIsNeg(bits_of(ir, x));
    default: throw std::logic_error("an operation that floats do not have");
  }
  // clang-format on
}

/// Floor division, remainder or fmod. Division by zero gives 0, and overflow wraps.
Value divide_integers(const Emitter& e, Op op, DType dtype, Value x, Value y) {
  llvm::IRBuilder<>& ir = e.ir;
  Value zero = Emitter::integer(x, 0);
  Value by_zero = ir.CreateIsNull(y);
  Value negates = dtype.is_signed() ? ir.CreateICmpEQ(y, Emitter::integer(x, -1)) : by_zero;
  Value divisor = ir.CreateSelect(ir.CreateOr(by_zero, negates), Emitter::integer(x, 1), y);
  Value quotient = nullptr;
  if (dtype.itemsize() == 8) {
    quotient = dtype.is_signed() ? ir.CreateSDiv(x, divisor) : ir.CreateUDiv(x, divisor);
  } else {
    // CPUs divide vectors only of floats, and these are wide enough to truncate to the exact value.
    const DType wide = promote_types(dtype, float32);
    quotient =
        e.cast(ir.CreateFDiv(e.cast(x, dtype, wide), e.cast(divisor, dtype, wide)), wide, dtype);
  }
  Value remainder = ir.CreateSub(x, ir.CreateMul(quotient, divisor));
  if (dtype.is_signed() && op != Op::Fmod) {
    Value wraps =
        ir.CreateAnd(ir.CreateIsNotNull(remainder), ir.CreateIsNeg(ir.CreateXor(remainder, y)));
    remainder = ir.CreateSelect(wraps, ir.CreateAdd(remainder, y), remainder);
    quotient = ir.CreateSub(quotient, ir.CreateZExt(wraps, x->getType()));
    quotient = ir.CreateSelect(negates, ir.CreateNeg(x), quotient);
  }
  return op == Op::FloorDivide ? ir.CreateSelect(by_zero, zero, quotient) : remainder;
}

/// Squares and multiplies until no lane has exponent bits left.
Value integer_power(llvm::IRBuilder<>& ir, Value x, Value y) {
  llvm::BasicBlock* before = ir.GetInsertBlock();
  auto* loop = llvm::BasicBlock::Create(ir.getContext(), "", before->getParent());
  auto* after = llvm::BasicBlock::Create(ir.getContext(), "", before->getParent());
  ir.CreateBr(loop);
  ir.SetInsertPoint(loop);
  const auto carry = [&](Value first) {
    llvm::PHINode* phi = ir.CreatePHI(x->getType(), 2);
    phi->addIncoming(first, before);
    return phi;
  };
  Value one = Emitter::integer(x, 1);
  llvm::PHINode* product = carry(one);
  llvm::PHINode* square = carry(x);
  llvm::PHINode* bits = carry(y);
  Value result = ir.CreateSelect(ir.CreateIsNotNull(ir.CreateAnd(bits, one)),
                                 ir.CreateMul(product, square), product);
  Value rest = ir.CreateLShr(bits, one);
  product->addIncoming(result, loop);
  square->addIncoming(ir.CreateMul(square, square), loop);
  bits->addIncoming(rest, loop);
  ir.CreateCondBr(ir.CreateOrReduce(ir.CreateIsNotNull(rest)), loop, after);
  ir.SetInsertPoint(after);
  return result;
}

/// A count that is negative or not below the width shifts every bit out.
Value shift(llvm::IRBuilder<>& ir, Op op, DType dtype, Value x, Value y) {
  Value most = Emitter::integer(x, static_cast<std::int64_t>(8 * dtype.itemsize()) - 1);
  Value count = ir.CreateBinaryIntrinsic(intrinsic::umin, y, most);
  if (op == Op::ShiftRight && dtype.is_signed()) return ir.CreateAShr(x, count);
  Value shifted = op == Op::ShiftLeft ? ir.CreateShl(x, count) : ir.CreateLShr(x, count);
  return ir.CreateSelect(ir.CreateICmpUGT(y, most), Emitter::integer(x, 0), shifted);
}

/// For bools too.
Value apply_to_integers(const Emitter& e, Op op, DType dtype, Value x, Value y) {
  llvm::IRBuilder<>& ir = e.ir;
  const bool has_sign = dtype.is_signed();
  const auto magnitude = [&] {
    return has_sign ? ir.CreateBinaryIntrinsic(intrinsic::abs, x, ir.getFalse()) : x;
  };
  // clang-format off
  switch (op) {
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round: return x;
    case Op::Negate: return ir.CreateNeg(x);
    case Op::Abs: return magnitude();
    case Op::Sign: {
      Value one_or_zero = ir.CreateZExt(ir.CreateIsNotNull(x), x->getType());
      if (!has_sign) return one_or_zero;
      return ir.CreateSelect(ir.CreateIsNeg(x), Emitter::integer(x, -1), one_or_zero);
    }
    case Op::Square: return ir.CreateMul(x, x);
    case Op::Reciprocal:
      return ir.CreateSelect(ir.CreateICmpEQ(magnitude(), Emitter::integer(x, 1)), x,
                             Emitter::integer(x, 0));
    case Op::Invert: return ir.CreateNot(x);
    case Op::Add: return dtype.is_bool() ? ir.CreateOr(x, y) : ir.CreateAdd(x, y);
    case Op::Subtract: return ir.CreateSub(x, y);
    case Op::Multiply: return dtype.is_bool() ? ir.CreateAnd(x, y) : ir.CreateMul(x, y);
    case Op::FloorDivide:
    case Op::Remainder:
    case Op::Fmod: return divide_integers(e, op, dtype, x, y);
    case Op::Power: return integer_power(ir, x, y);
    case Op::Min:
    case Op::NanMin:
      if (dtype.is_bool()) return ir.CreateAnd(x, y);
      return ir.CreateBinaryIntrinsic(has_sign ? intrinsic::smin : intrinsic::umin, x, y);
    case Op::Max:
    case Op::NanMax:
      if (dtype.is_bool()) return ir.CreateOr(x, y);
      return ir.CreateBinaryIntrinsic(has_sign ? intrinsic::smax : intrinsic::umax, x, y);
    case Op::And: return ir.CreateAnd(x, y);
    case Op::Or: return ir.CreateOr(x, y);
    case Op::Xor: return ir.CreateXor(x, y);
    case Op::ShiftLeft:
    case Op::ShiftRight: return shift(ir, op, dtype, x, y);
    default: throw std::logic_error("an operation that integers do not have");
  }
  // clang-format on
}

Value as_halves(llvm::IRBuilder<>& ir, Value bits) {
  return ir.CreateBitCast(bits, with_elements(bits, ir.getHalfTy()));
}

/// CPUs round to float16 only from float32. If that first step rounds to odd, two are as good as
/// one.
Value round_to_odd_float(const Emitter& e, Value x) {
  llvm::IRBuilder<>& ir = e.ir;
  Value nearest = e.cast(x, float64, float32);
  Value back = e.cast(nearest, float32, float64);
  Value bits = bits_of(ir, nearest);
  Value grew = ir.CreateFCmpOGT(e.magnitude(back), e.magnitude(x));
  bits = ir.CreateSub(bits, ir.CreateZExt(grew, bits->getType()));
  bits = ir.CreateOr(bits, ir.CreateZExt(ir.CreateFCmpONE(back, x), bits->getType()));
  return ir.CreateBitCast(bits, nearest->getType());
}

/// As NumPy does: in float32, and rounded after each operation.
Value apply_to_halves(const Emitter& e, const Apply& operation, DType result, Values arguments) {
  llvm::IRBuilder<>& ir = e.ir;
  if (operation.op == Op::NextAfter) {
    Value x = as_halves(ir, arguments[0]);
    Value y = as_halves(ir, arguments[1]);
    // Of two zeros NumPy gives the first, and the second only in wider types.
    return bits_of(ir, ir.CreateSelect(ir.CreateFCmpOEQ(x, y), x, next_after(e, x, y)));
  }
  for (Value& argument : arguments) argument = e.cast(argument, float16, float32);
  Value wide = e.apply(operation, float32, result.is_bool() ? bool_ : float32, arguments);
  return result.is_bool() ? wide : e.cast(wide, float32, float16);
}

unsigned length_of(Value x) {
  return llvm::cast<llvm::FixedVectorType>(x->getType())->getNumElements();
}

}  // namespace

Value Emitter::part(Value complex, Op which) const {
  return ir.CreateShuffleVector(
      complex, llvm::createStrideMask(which == Op::Real ? 0 : 1, 2, length_of(complex) / 2));
}

Value Emitter::pair(Value real, Value imag) const {
  return ir.CreateShuffleVector(real, imag, llvm::createInterleaveMask(length_of(real), 2));
}

llvm::Type* Emitter::element_type(DType dtype) const {
  if (dtype.is_text()) throw std::logic_error("a string in a kernel");
  if (part_type(dtype) == float32) return ir.getFloatTy();
  if (part_type(dtype) == float64) return ir.getDoubleTy();
  return ir.getIntNTy(dtype.is_bool() ? 1 : 8 * static_cast<unsigned>(dtype.itemsize()));
}

Value Emitter::cast(Value x, DType from, DType to) const {
  llvm::Type* type = with_elements(x, element_type(to));
  if (from == float16) {
    return cast(ir.CreateFPExt(as_halves(ir, x), with_elements(x, ir.getFloatTy())), float32, to);
  }
  if (to == float16) {
    Value narrow = from == float64 ? round_to_odd_float(*this, x) : cast(x, from, float32);
    return bits_of(ir, ir.CreateFPTrunc(narrow, with_elements(x, ir.getHalfTy())));
  }
  if (to.is_bool()) {
    return compare(ir, Op::NotEqual, from, x, llvm::Constant::getNullValue(x->getType()));
  }
  if (!from.is_float()) {
    if (!to.is_float()) return ir.CreateIntCast(x, type, from.is_signed());
    return from.is_signed() ? ir.CreateSIToFP(x, type) : ir.CreateUIToFP(x, type);
  }
  if (to.is_float()) return ir.CreateFPCast(x, type);
  // By way of a wider signed integer, so that negative values wrap as they do in NumPy. Out of
  // range LLVM's result is poison, which freezing turns into some number.
  const DType through = to.itemsize() == 8 || to == uint32 ? int64 : int32;
  Value result = ir.CreateFreeze(ir.CreateFPToSI(x, with_elements(x, element_type(through))));
  if (to != uint64) return ir.CreateTrunc(result, type);
  return ir.CreateSelect(ir.CreateFCmpOGT(x, real(x, 0)), ir.CreateFreeze(ir.CreateFPToUI(x, type)),
                         result);
}

Value Emitter::apply(const Apply& operation, DType operand, DType result,
                     const Values& arguments) const {
  const Op op = operation.op;
  Value x = arguments.front();
  Value y = arguments.back();
  if (op == Op::Identity) return x;
  if (op == Op::Zero) return llvm::Constant::getNullValue(x->getType());
  if (op == Op::Cast) return cast(x, operand, result);
  if (op == Op::Select) return ir.CreateSelect(x, arguments[1], y);
  if (op == Op::User) return call_user(*operation.code, result, arguments);
  if (op == Op::Real || op == Op::Imag) return part(x, op);
  if (op == Op::Pair) return pair(x, y);
  if (operand == float16) return apply_to_halves(*this, operation, result, arguments);
  if (op == Op::Library) return math(operation.text, arguments);
  if (Value comparison = compare(ir, op, operand, x, y)) return comparison;
  return operand.is_float() ? apply_to_floats(*this, op, x, y)
                            : apply_to_integers(*this, op, operand, x, y);
}

}  // namespace chunkwise::internal
