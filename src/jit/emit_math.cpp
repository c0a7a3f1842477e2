// Calls of C's math functions on vectors. glibc's libmvec is the quickest, but before glibc 2.35 it
// has only sin, cos, exp, log and pow. SLEEF supplies the others there.

#include <fmt/format.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <array>
#include <numbers>

#include "jit/emitter.hpp"

namespace chunkwise::internal {

namespace {

using llvm::CmpInst;

struct SleefFunction {
  std::string_view name;
  int error;  ///< The bound in tenths of an ULP, by which SLEEF names its variants.
};

constexpr std::array<SleefFunction, 21> kSleefFunctions{{
    {"acos", 35},  {"acosh", 10}, {"asin", 35},  {"asinh", 10}, {"atan", 35},  {"atan2", 35},
    {"atanh", 10}, {"cbrt", 35},  {"cosh", 10},  {"erf", 10},   {"erfc", 15},  {"exp10", 10},
    {"exp2", 10},  {"expm1", 10}, {"hypot", 35}, {"log10", 10}, {"log1p", 10}, {"log2", 35},
    {"sinh", 10},  {"tan", 35},   {"tanh", 35},
}};

/// The lanes whose result is NaN because an argument is.
Value passes_nan(const Emitter& e, std::string_view name, Value x, Value y) {
  llvm::IRBuilder<>& ir = e.ir;
  Value has_nan = ir.CreateFCmpUNO(x, y);
  if (name == "pow") {
    return ir.CreateAnd({has_nan, ir.CreateFCmpUNE(x, Emitter::real(x, 1)),
                         ir.CreateFCmpUNE(y, Emitter::real(x, 0))});
  }
  if (name == "hypot") {
    return ir.CreateAnd({has_nan, e.compare_to_infinity(CmpInst::FCMP_UNE, x),
                         e.compare_to_infinity(CmpInst::FCMP_UNE, y)});
  }
  return has_nan;
}

/// Calls `symbol` on each `width` lanes; with a width of 1, on plain scalars.
Value call_in_parts(llvm::IRBuilder<>& ir, const std::string& symbol, unsigned width,
                    const Values& arguments) {
  auto* type = llvm::cast<llvm::FixedVectorType>(arguments.front()->getType());
  llvm::Type* part_type = type->getElementType();
  if (width > 1) part_type = llvm::FixedVectorType::get(part_type, width);
  const std::vector<llvm::Type*> parameters(arguments.size(), part_type);
  const llvm::FunctionCallee callee = ir.GetInsertBlock()->getModule()->getOrInsertFunction(
      symbol, llvm::FunctionType::get(part_type, parameters, false));
  Value result = llvm::PoisonValue::get(type);
  for (unsigned first = 0; first < type->getNumElements(); first += width) {
    Value position = ir.getInt64(first);
    Values parts;
    for (Value argument : arguments) {
      parts.push_back(width > 1 ? ir.CreateExtractVector(part_type, argument, position)
                                : ir.CreateExtractElement(argument, position));
    }
    Value part = ir.CreateCall(callee, parts);
    result = width > 1 ? ir.CreateInsertVector(type, result, part, position)
                       : ir.CreateInsertElement(result, part, position);
  }
  return result;
}

/// SLEEF's inverse hyperbolic functions and its log1p overflow on the way for huge arguments, and
/// its sinh and cosh just before their results do. Such lanes take another formula.
Value call_sleef(const Emitter& e, std::string_view name, const std::string& symbol, unsigned width,
                 const Values& arguments) {
  using std::numbers::ln2;
  llvm::IRBuilder<>& ir = e.ir;
  Value x = arguments.front();
  const auto real = [&](double number) { return Emitter::real(x, number); };
  const auto call = [&](Value argument) { return call_in_parts(ir, symbol, width, {argument}); };
  constexpr double kHuge = 1e15;
  if (name == "acosh" || name == "asinh") {
    Value size = name == "asinh" ? e.magnitude(x) : x;
    Value is_huge = ir.CreateFCmpOGT(size, real(kHuge));
    Value logarithm = e.math("log", {ir.CreateSelect(is_huge, size, real(1))});
    Value of_huge = ir.CreateCopySign(ir.CreateFAdd(logarithm, real(ln2)), x);
    return ir.CreateSelect(is_huge, of_huge, call(x));
  }
  if (name == "log1p") {
    Value is_huge = ir.CreateFCmpOGT(x, real(1e30));
    Value result = call(ir.CreateSelect(is_huge, ir.CreateFMul(x, real(0x1p-10)), x));
    return ir.CreateSelect(is_huge, ir.CreateFAdd(result, real(10 * ln2)), result);
  }
  if (name == "cosh" || name == "sinh") {
    Value is_large = ir.CreateFCmpOGT(e.magnitude(x), real(80));
    Value nearer = ir.CreateFSub(x, ir.CreateCopySign(real(1), x));
    Value result = call(ir.CreateSelect(is_large, nearer, x));
    return ir.CreateSelect(is_large, ir.CreateFMul(result, real(std::numbers::e)), result);
  }
  return call_in_parts(ir, symbol, width, arguments);
}

Value call_quickest(const Emitter& e, std::string_view name, const Values& arguments) {
  const unsigned bits = arguments.front()->getType()->getScalarSizeInBits();
  const std::string scalar = std::string(name) + (bits == 32 ? "f" : "");
  const unsigned width = e.cpu.math_bits / bits;
  if (width == 0) return call_in_parts(e.ir, scalar, 1, arguments);

  const std::string glibcs = fmt::format("_ZGV{}N{}{}_{}", e.cpu.math_letter, width,
                                         std::string(arguments.size(), 'v'), scalar);
  if (e.cpu.libmvec_has(glibcs)) return call_in_parts(e.ir, glibcs, width, arguments);

  const auto* known = std::ranges::find(kSleefFunctions, name, &SleefFunction::name);
  if (known == kSleefFunctions.end()) return call_in_parts(e.ir, scalar, 1, arguments);
  const std::string sleefs =
      fmt::format("Sleef_{}{}{}_u{}", name, bits == 32 ? 'f' : 'd', width, known->error);
  return call_sleef(e, name, sleefs, width, arguments);
}

}  // namespace

Value Emitter::math(std::string_view name, const Values& arguments) const {
  Value x = arguments.front();
  // libmvec takes a path ten times slower for a vector with a NaN in it, and land is NaN in ocean
  // data. So those lanes, and unused ones, compute on a harmless number.
  Value skipped = passes_nan(*this, name, x, arguments.back());
  if (mask != nullptr) skipped = ir.CreateOr(skipped, ir.CreateNot(mask));
  Values shielded;
  for (Value argument : arguments) {
    shielded.push_back(ir.CreateSelect(skipped, real(x, name == "acosh" ? 2 : 0.5), argument));
  }
  return ir.CreateSelect(skipped, llvm::ConstantFP::getQNaN(x->getType()),
                         call_quickest(*this, name, shielded));
}

}  // namespace chunkwise::internal
