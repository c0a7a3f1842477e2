#include "jit/bitcode.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SHA256.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include <mutex>
#include <optional>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "jit/compiler.hpp"
#include "jit/isolation.hpp"
#include "jit/signs.hpp"
#include "jit/user_modules.hpp"

namespace chunkwise::internal {

namespace {

using Export = Bitcode::Export;

/// A newer module often parses in part, and then fails with a message that hides the cause.
void check_producer(llvm::MemoryBufferRef buffer) {
  const auto producer = llvm::expectedToOptional(llvm::getBitcodeProducerString(buffer));
  if (!producer) return;
  llvm::StringRef version = *producer;
  int major = 0;
  if (version.consume_front("LLVM") && !version.consumeInteger(10, major) &&
      major > LLVM_VERSION_MAJOR) {
    fail<ValueError>(
        "it was made by LLVM {}, which is newer than the LLVM {} in chunkwise; "
        "compile it with clang-{}",
        major, LLVM_VERSION_MAJOR, LLVM_VERSION_MAJOR);
  }
}

std::unique_ptr<llvm::Module> parse_and_verify(const std::string& content,
                                               llvm::LLVMContext& context) {
  const llvm::MemoryBufferRef buffer(content, "");
  check_producer(buffer);
  llvm::SMDiagnostic problem;
  auto module = llvm::parseIR(buffer, problem, context);
  if (!module) {
    fail<ValueError>("it is not valid bitcode or text IR for LLVM {}: {}{}", LLVM_VERSION_MAJOR,
                     problem.getLineNo() > 0 ? fmt::format("line {}: ", problem.getLineNo()) : "",
                     problem.getMessage().str());
  }
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(*module, &stream)) {
    fail<ValueError>("it is not valid IR: {}", faults.substr(0, faults.find('\n')));
  }
  return module;
}

void check_target(const llvm::Module& module) {
  const llvm::Triple own(llvm::sys::getProcessTriple());
  const llvm::Triple target(module.getTargetTriple());
  if (target.str().empty()) return;
  if (target.getArch() != own.getArch() || target.getOS() != own.getOS() ||
      module.getDataLayout().getPointerSize() != sizeof(void*)) {
    fail<ValueError>("it was compiled for the target {}, and this machine is {}", target.str(),
                     own.str());
  }
}

void check_features(const llvm::Module& module) {
  const auto refuse = [](bool present, const char* what) {
    if (present) fail<ValueError>("it has {}, which a library cannot have", what);
  };
  refuse(!module.getModuleInlineAsm().empty(), "assembly code");
  refuse(!module.ifunc_empty(), "indirect functions");
  for (const llvm::GlobalVariable& variable : module.globals()) {
    refuse(variable.isThreadLocal(), "thread-local variables");
    refuse(
        (variable.getName() == "llvm.global_ctors" || variable.getName() == "llvm.global_dtors") &&
            variable.hasInitializer() && !variable.getInitializer()->isNullValue(),
        "global constructors or destructors");
  }
}

/// Leaves only what can be merged with any other module.
void make_linkable(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (variable.hasAppendingLinkage() && variable.use_empty()) variable.eraseFromParent();
  }
  for (llvm::Function& function : module) {
    if (function.hasAvailableExternallyLinkage()) function.deleteBody();
  }
  for (llvm::GlobalObject& object : module.global_objects()) object.setComdat(nullptr);
  for (llvm::GlobalValue& value : module.global_values()) {
    if (value.isDeclaration()) {
      value.setVisibility(llvm::GlobalValue::DefaultVisibility);
      value.setDSOLocal(false);
    } else {
      value.setName(std::string(kUserPrefix) + value.getName().str());
    }
  }
}

/// Of the result (`place` 0) or of a parameter. An integer of unknown sign counts as signed.
std::optional<DType> dtype_at(const llvm::Function& function, unsigned place) {
  const llvm::Type* type =
      place == 0 ? function.getReturnType() : function.getArg(place - 1)->getType();
  if (type->isFloatTy()) return float32;
  if (type->isDoubleTy()) return float64;
  if (type->isIntegerTy(1)) return bool_;
  if (!type->isIntegerTy()) return {};
  const bool is_unsigned = sign_at(function, place) == Sign::Unsigned;
  for (const DType dtype : kAllDTypes) {
    if (dtype.is_integer() && dtype.is_unsigned() == is_unsigned &&
        type->isIntegerTy(8 * static_cast<unsigned>(dtype.itemsize()))) {
      return dtype;
    }
  }
  return {};
}

Export describe(const llvm::Function& function) {
  llvm::Type* pointer = llvm::PointerType::getUnqual(function.getContext());
  llvm::Type* count = llvm::Type::getInt32Ty(function.getContext());
  if (function.getFunctionType() ==
          llvm::FunctionType::get(pointer, {pointer, pointer, count, pointer, pointer}, false) &&
      function.getCallingConv() == llvm::CallingConv::C) {
    return {Export::Kind::Block};
  }
  if (function.isVarArg() || function.arg_size() > kMaxUserParameters) return {};
  Export scalar{Export::Kind::Scalar};
  for (unsigned place = 0; place <= function.arg_size(); ++place) {
    const std::optional<DType> dtype = dtype_at(function, place);
    if (!dtype) return {};
    (place == 0 ? scalar.result : scalar.parameters.emplace_back()) = *dtype;
    scalar.unknown_signs.push_back(dtype->is_integer() &&
                                   sign_at(function, place) == Sign::Unknown);
  }
  return scalar;
}

decltype(Bitcode::exports) exports_of(const llvm::Module& module) {
  decltype(Bitcode::exports) exports;
  for (const llvm::Function& function : module) {
    if (function.isDeclaration() || function.hasLocalLinkage()) continue;
    exports.emplace(function.getName().substr(kUserPrefix.size()), describe(function));
  }
  return exports;
}

/// Returns the module as we write it ourselves, once all of it has compiled and linked.
std::string checked_copy(const std::string& content) {
  llvm::LLVMContext context;
  const auto module = parse_and_verify(content, context);
  check_target(*module);
  check_features(*module);
  make_linkable(*module);
  if (exports_of(*module).empty()) throw ValueError("it exports no function");
  module->setSourceFileName("");
  Bitcode copy;
  llvm::raw_string_ostream stream(copy.bytes);
  llvm::WriteBitcodeToFile(*module, stream);
  try_to_compile(copy);
  return copy.bytes;
}

}  // namespace

std::shared_ptr<const Bitcode> read_bitcode(const std::string& content) {
  // A child must not inherit a lock of LLVM's from another thread that is reading a module.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  prepare_compiler_for_fork();
  auto bitcode = std::make_shared<Bitcode>();
  bitcode->original = content;
  // LLVM's reader and code generator abort or crash on some input.
  bitcode->bytes = run_isolated([&] { return checked_copy(content); });
  bitcode->digest = llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(bitcode->bytes)));

  llvm::LLVMContext context;
  bitcode->exports = exports_of(*parse_module(*bitcode, context));
  return bitcode;
}

}  // namespace chunkwise::internal
