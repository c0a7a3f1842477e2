#pragma once

#include <llvm/IR/IRBuilder.h>

#include <functional>
#include <string>
#include <vector>

#include "jit/kernel.hpp"

namespace chunkwise::internal {

using Value = llvm::Value*;
using Values = std::vector<Value>;

/// What the code generator may use.
struct TargetCpu {
  std::string name;
  std::string features;
  /// The width of vector math functions, and libmvec's letter for it. 0 where there are none.
  unsigned math_bits = 0;
  char math_letter = 0;
  std::function<bool(const std::string& symbol)> libmvec_has{};
};

/// Writes operations on vectors of any one length. A bool is a vector of i1, a float16 one of its
/// bits, and a complex number one of twice the length in which the parts alternate.
struct Emitter {
  llvm::IRBuilder<>& ir;
  const TargetCpu& cpu;
  /// The lanes that hold elements, or null for all.
  Value mask = nullptr;

  [[nodiscard]] llvm::Type* element_type(DType dtype) const;

  /// Any operation but Require. `operand` is the type of the last argument.
  [[nodiscard]] Value apply(const Apply& operation, DType operand, DType result,
                            const Values& arguments) const;
  [[nodiscard]] Value cast(Value x, DType from, DType to) const;
  [[nodiscard]] Value part(Value complex, Op which) const;
  [[nodiscard]] Value pair(Value real, Value imag) const;
  /// The C function of that name.
  [[nodiscard]] Value math(std::string_view name, const Values& arguments) const;

  /// Calls a function that stays declared until `UserModules::inline_into`.
  [[nodiscard]] Value call_user(const UserCode& code, DType result, Values arguments) const;

  // The steps of `output.fold`, on the fields of its state.
  [[nodiscard]] Values fold_update(const Output& output, const Values& state,
                                   const Values& values) const;
  [[nodiscard]] Values fold_merge(const Output& output, const Values& a, const Values& b) const;
  /// Whether updates may go on from a stored state, which spares a costly merge with a fresh one.
  static bool fold_resumes(const Output& output);
  /// The lanes in which a resumed state must be merged with an empty one, to stay accurate.
  [[nodiscard]] Value fold_is_due(const Values& before, const Values& after) const;
  [[nodiscard]] Value fold_finish(const Output& output, const Values& state, Value parameter) const;

  /// `number` in each lane of a vector like `like`.
  static Value real(Value like, double number) {
    return llvm::ConstantFP::get(like->getType(), number);
  }
  static Value integer(Value like, std::int64_t number) {
    return llvm::ConstantInt::getSigned(like->getType(), number);
  }
  [[nodiscard]] Value is_nan(Value x) const { return ir.CreateFCmpUNO(x, x); }
  [[nodiscard]] Value magnitude(Value x) const {
    return ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
  }
  [[nodiscard]] Value compare_to_infinity(llvm::CmpInst::Predicate predicate, Value x) const {
    return ir.CreateFCmp(predicate, magnitude(x), llvm::ConstantFP::getInfinity(x->getType()));
  }
};

inline constexpr const char* kKernelSymbol = "kernel";

/// Has `function` compiled for `cpu`.
void set_target(llvm::Function& function, const TargetCpu& cpu);

/// Adds the function kKernelSymbol, of type Kernel::Entry, to `module`.
void emit_kernel(const Program& program, const KernelForm& form, const TargetCpu& cpu,
                 llvm::Module& module);

}  // namespace chunkwise::internal
