#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>

#include "graph/user_code.hpp"
#include "jit/emitter.hpp"

namespace chunkwise::internal {

std::unique_ptr<llvm::Module> parse_module(const Bitcode& bitcode, llvm::LLVMContext& context);

/// Users' modules, made ready for one machine. They are optimised on their own, so the built-in
/// operations of a kernel reach the code generator as they were written.
struct UserModules {
  llvm::TargetMachine& machine;
  const TargetCpu& cpu;

  /// All of the module, without optimisation.
  [[nodiscard]] std::unique_ptr<llvm::Module> whole(const Bitcode& bitcode,
                                                    llvm::LLVMContext& context) const;
  /// A module with that function as kKernelSymbol.
  [[nodiscard]] std::unique_ptr<llvm::Module> block_function(const UserCode& code,
                                                             llvm::LLVMContext& context) const;
  /// Vectorises the users' functions that `kernel` declares, and inlines them.
  void inline_into(llvm::Module& kernel, const Program& program) const;
};

}  // namespace chunkwise::internal
