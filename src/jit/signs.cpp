#include "jit/signs.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include <algorithm>
#include <vector>

namespace chunkwise::internal {

namespace {

Sign declared_sign(const llvm::Function& function, unsigned place) {
  const llvm::DISubprogram* declared = function.getSubprogram();
  if (declared == nullptr || declared->getType() == nullptr) return Sign::Unknown;
  const auto types = declared->getType()->getTypeArray();
  if (types.size() != function.arg_size() + 1) return Sign::Unknown;
  const llvm::DIType* type = types[place];
  // Through typedefs, qualifiers and enumerations.
  while (type != nullptr && !llvm::isa<llvm::DIBasicType>(type)) {
    const auto* alias = llvm::dyn_cast<llvm::DIDerivedType>(type);
    const auto* enumeration = llvm::dyn_cast<llvm::DICompositeType>(type);
    if (alias == nullptr && enumeration == nullptr) return Sign::Unknown;
    type = alias != nullptr ? alias->getBaseType() : enumeration->getBaseType();
  }
  if (type == nullptr) return Sign::Unknown;
  const auto sign = llvm::cast<llvm::DIBasicType>(type)->getSignedness();
  if (!sign) return Sign::Unknown;
  return *sign == llvm::DIBasicType::Signedness::Signed ? Sign::Signed : Sign::Unsigned;
}

/// What an instruction takes its integers for.
Sign sign_assumed_by(const llvm::Value& value) {
  using llvm::Instruction;
  if (const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&value)) {
    if (comparison->isEquality()) return Sign::Unknown;
    return comparison->isSigned() ? Sign::Signed : Sign::Unsigned;
  }
  if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&value)) {
    return extreme->isSigned() ? Sign::Signed : Sign::Unsigned;
  }
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&value)) {
    return call->getIntrinsicID() == llvm::Intrinsic::abs ? Sign::Signed : Sign::Unknown;
  }
  if (const auto* arithmetic = llvm::dyn_cast<llvm::OverflowingBinaryOperator>(&value)) {
    // C rules out overflow only for signed types. Where neither kind can happen, that is proven.
    const bool is_signed = arithmetic->hasNoSignedWrap() && !arithmetic->hasNoUnsignedWrap();
    return is_signed ? Sign::Signed : Sign::Unknown;
  }
  switch (llvm::Operator::getOpcode(&value)) {
    case Instruction::SDiv:
    case Instruction::SRem:
    case Instruction::AShr:
    case Instruction::SExt:
    case Instruction::SIToFP:
      return Sign::Signed;
    case Instruction::UDiv:
    case Instruction::URem:
    case Instruction::LShr:
    case Instruction::ZExt:
    case Instruction::UIToFP:
      return Sign::Unsigned;
    default:
      return Sign::Unknown;
  }
}

/// Those that may hold a value unchanged. Unoptimised code keeps each variable on the stack.
bool passes_on(const llvm::Value& value) {
  return llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::FreezeInst, llvm::AllocaInst,
                   llvm::LoadInst>(value);
}

bool is_used_as_signed(const llvm::Argument& parameter) {
  bool is_signed = false;
  llvm::SetVector<const llvm::Value*> copies;
  copies.insert(&parameter);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    for (const llvm::Value* user : copies[i]->users()) {
      if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
        user = store->getPointerOperand();
      }
      if (passes_on(*user)) copies.insert(user);
      const Sign sign = sign_assumed_by(*user);
      if (sign == Sign::Unsigned) return false;
      is_signed = is_signed || sign == Sign::Signed;
    }
  }
  return is_signed;
}

/// The values that one which `passes_on` may hold. For a variable whose address is taken, the
/// instruction that takes it stands for all that may be written there.
std::vector<const llvm::Value*> origins_of(const llvm::Instruction& copy) {
  if (const auto* choice = llvm::dyn_cast<llvm::SelectInst>(&copy)) {
    return {choice->getTrueValue(), choice->getFalseValue()};
  }
  if (!llvm::isa<llvm::AllocaInst>(copy)) return {copy.value_op_begin(), copy.value_op_end()};
  std::vector<const llvm::Value*> stored;
  for (const llvm::User* user : copy.users()) {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
    const bool assigns = store != nullptr && store->getPointerOperand() == &copy;
    if (!llvm::isa<llvm::LoadInst>(user))
      stored.push_back(assigns ? store->getValueOperand() : user);
  }
  return stored;
}

/// Whether the top bit of `value` can only mean that it is negative. The optimiser also uses signed
/// operations on unsigned values of a small range, so they count only if they have a signed
/// operand.
bool holds_signed(const llvm::Value& value, int depth) {
  constexpr int kDeepest = 6;
  if (depth > kDeepest) return false;
  llvm::SetVector<const llvm::Value*> origins;
  origins.insert(&value);
  bool is_signed = false;
  for (std::size_t i = 0; i < origins.size(); ++i) {
    const llvm::Value* origin = origins[i];
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(origin)) {
      if (number->isNegative()) return false;
      continue;
    }
    if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(origin)) {
      if (sign_at(*parameter->getParent(), parameter->getArgNo() + 1) != Sign::Signed) return false;
      is_signed = true;
      continue;
    }
    const auto* made = llvm::dyn_cast<llvm::Instruction>(origin);
    if (made == nullptr) return false;
    if (passes_on(*made)) {
      for (const llvm::Value* earlier : origins_of(*made)) origins.insert(earlier);
      continue;
    }
    const auto is_signed_operand = [&](const llvm::Value* operand) {
      return holds_signed(*operand, depth + 1);
    };
    is_signed = llvm::isa<llvm::FPToSIInst>(made) ||
                (sign_assumed_by(*made) == Sign::Signed && !llvm::isa<llvm::ICmpInst>(made) &&
                 std::any_of(made->value_op_begin(), made->value_op_end(), is_signed_operand));
    if (!is_signed) return false;
  }
  return is_signed;
}

bool returns_signed(const llvm::Function& function) {
  return std::all_of(function.begin(), function.end(), [](const llvm::BasicBlock& block) {
    const auto* end = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator());
    return end == nullptr || holds_signed(*end->getReturnValue(), 0);
  });
}

}  // namespace

Sign sign_at(const llvm::Function& function, unsigned place) {
  const llvm::AttributeList attributes = function.getAttributes();
  if (attributes.hasAttributeAtIndex(place, llvm::Attribute::ZExt)) return Sign::Unsigned;
  if (const Sign sign = declared_sign(function, place); sign != Sign::Unknown) return sign;
  const bool is_signed =
      attributes.hasAttributeAtIndex(place, llvm::Attribute::SExt) ||
      (place == 0 ? returns_signed(function) : is_used_as_signed(*function.getArg(place - 1)));
  return is_signed ? Sign::Signed : Sign::Unknown;
}

}  // namespace chunkwise::internal
