#include "jit/compiler.hpp"

#include <dlfcn.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/TargetSelect.h>
#include <sleef.h>

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "jit/disk_cache.hpp"
#include "jit/user_modules.hpp"

namespace chunkwise::internal {

namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) fail<Error>("cannot compile a kernel: {}", llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::forward<T>(*result);
}

orc::JITTargetMachineBuilder describe_machine() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  orc::JITTargetMachineBuilder builder = checked(orc::JITTargetMachineBuilder::detectHost());
  // The host's features come in no fixed order, and they are part of the cache's key.
  std::vector<std::string> features = builder.getFeatures().getFeatures();
  std::ranges::sort(features);
  builder.setFeatures("").addFeatures(features);
  if (const char* name = std::getenv("CHUNKWISE_JIT_CPU"); name != nullptr && *name != '\0') {
    if (!checked(builder.createTargetMachine())->getMCSubtargetInfo()->isCPUStringValid(name)) {
      fail<ValueError>("CHUNKWISE_JIT_CPU names no CPU that LLVM knows: '{}'", name);
    }
    builder.setCPU(name).setFeatures("");
  }
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  return builder;
}

/// A wheel has its own copy, under another name.
const char* file_of_sleef() {
  Dl_info found{};
  if (dladdr(reinterpret_cast<void*>(&Sleef_tan_u10), &found) == 0) {
    fail<Error>("cannot compile a kernel: the library SLEEF is not loaded");
  }
  return found.dli_fname;
}

/// Keeps LLVM's errors, on which it would otherwise exit, and drops its warnings.
struct QuietContext : llvm::LLVMContext {
  QuietContext() {
    setDiagnosticHandlerCallBack(
        [](const llvm::DiagnosticInfo* diagnostic, void* kept) {
          if (diagnostic->getSeverity() != llvm::DS_Error) return;
          llvm::raw_string_ostream stream(*static_cast<std::string*>(kept));
          llvm::DiagnosticPrinterRawOStream printer(stream);
          diagnostic->print(printer);
        },
        &errors);
  }

  std::string errors;
};

class Compiler {
 public:
  explicit Compiler(orc::JITTargetMachineBuilder builder)
      : machine_(checked(builder.createTargetMachine())),
        jit_(checked(orc::LLJITBuilder()
                         .setJITTargetMachineBuilder(builder)
                         .setPlatformSetUp(orc::setUpInactivePlatform)
                         .create())),
        cpu_{builder.getCPU(), builder.getFeatures().getString()} {
    link_library("libm.so.6");
    link_library("libgcc_s.so.1");  // For complex and 128-bit arithmetic in users' code.
    if (!machine_->getTargetTriple().isX86()) return;
    link_half_conversions();
    link_library(file_of_sleef());
    void* libmvec = link_library("libmvec.so.1");
    cpu_.libmvec_has = [libmvec](const std::string& symbol) {
      return libmvec != nullptr && dlsym(libmvec, symbol.c_str()) != nullptr;
    };
    const auto use_if = [&](const char* feature, unsigned bits, char letter) {
      if (!machine_->getMCSubtargetInfo()->checkFeatures(feature)) return;
      cpu_.math_bits = bits;
      cpu_.math_letter = letter;
    };
    use_if("+sse2", 128, 'b');
    use_if("+avx2", 256, 'd');
    use_if("+avx512f", 512, 'e');
  }

  Kernel compile(const Program& program, const KernelForm& form) {
    QuietContext context;
    llvm::Module module("", context);
    module.setTargetTriple(machine_->getTargetTriple().str());
    module.setDataLayout(machine_->createDataLayout());
    emit_kernel(program, form, cpu_, module);

    std::string source = LLVM_VERSION_STRING;
    llvm::raw_string_ostream stream(source);
    module.print(stream, nullptr);
    // The math that users' code calls is not in the text yet, and machines may share a cache.
    if (cpu_.math_bits != 0 && !cpu_.libmvec_has("_ZGVbN2v_tan")) source += "; with SLEEF";
    if (const auto object = find_object(source)) return link(*object);

    if (llvm::verifyModule(module, &stream)) fail<Error>("cannot compile a kernel: {}", source);
    user_modules().inline_into(module, program);
    const auto object = generate_code(module, context);
    keep_object(source, object->getBuffer());
    return link(object->getBuffer());
  }

  Kernel compile(const UserCode& code) {
    QuietContext context;
    return link(generate_code(*user_modules().block_function(code, context), context)->getBuffer());
  }

  void try_out(const Bitcode& bitcode) {
    QuietContext context;
    const auto module = user_modules().whole(bitcode, context);
    for (const llvm::GlobalObject& object : module->global_objects()) {
      if (!object.isDeclaration() || object.use_empty() || object.getName().starts_with("llvm.")) {
        continue;
      }
      const std::string name = object.getName().str();
      if (std::ranges::none_of(handles_, [&](void* from) { return dlsym(from, name.c_str()); })) {
        fail<ValueError>(
            "it uses the unresolved symbol '{}'; beyond its own, a library has only "
            "those of libc and libm, so add the rest with llvm-link",
            name);
      }
    }
    // Something to look up, which links all the rest.
    module->getOrInsertGlobal(kKernelSymbol, llvm::Type::getInt8Ty(context));
    module->getNamedGlobal(kKernelSymbol)
        ->setInitializer(llvm::ConstantInt::get(llvm::Type::getInt8Ty(context), 1));
    link(generate_code(*module, context)->getBuffer());
  }

 private:
  [[nodiscard]] UserModules user_modules() const { return {*machine_, cpu_}; }

  std::unique_ptr<llvm::MemoryBuffer> generate_code(llvm::Module& module,
                                                    const QuietContext& context) {
    auto object = checked(orc::SimpleCompiler(*machine_)(module));
    if (!context.errors.empty()) fail<Error>("cannot compile a kernel: {}", context.errors);
    return object;
  }

  void* link_library(const char* name) {
    void* handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (handle != nullptr) {
      handles_.push_back(handle);
      jit_->getMainJITDylib().addGenerator(std::make_unique<orc::DynamicLibrarySearchGenerator>(
          llvm::sys::DynamicLibrary(handle), 0));
    }
    return handle;
  }

  /// Kernels for CPUs without F16C call these, which libgcc_s has only from GCC 12 on.
  void link_half_conversions() {
#ifdef __x86_64__
    const auto symbol = [](auto* function) {
      return orc::ExecutorSymbolDef(orc::ExecutorAddr::fromPtr(function),
                                    llvm::JITSymbolFlags::Exported);
    };
    check(jit_->getMainJITDylib().define(orc::absoluteSymbols({
        {jit_->mangleAndIntern("__extendhfsf2"),
         symbol(+[](_Float16 x) { return static_cast<float>(x); })},
        {jit_->mangleAndIntern("__truncsfhf2"),
         symbol(+[](float x) { return static_cast<_Float16>(x); })},
    })));
#endif
  }

  /// Each kernel is a library of its own, so that it can be unloaded alone.
  Kernel link(llvm::StringRef object) {
    orc::ExecutionSession& session = jit_->getExecutionSession();
    orc::JITDylib& library = session.createBareJITDylib(std::to_string(++libraries_));
    const std::shared_ptr<void> code(&library, [&session](orc::JITDylib* unused) {
      llvm::consumeError(session.removeJITDylib(*unused));
      session.getSymbolStringPool()->clearDeadEntries();
    });
    library.addToLinkOrder(jit_->getMainJITDylib());
    check(jit_->addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
    return {checked(jit_->lookup(library, kKernelSymbol)).toPtr<Kernel::Entry>(), code,
            object.size()};
  }

  std::unique_ptr<llvm::TargetMachine> machine_;
  std::unique_ptr<orc::LLJIT> jit_;
  TargetCpu cpu_;
  std::vector<void*> handles_;
  std::uint64_t libraries_ = 0;
};

Compiler& compiler() {
  // Never destroyed: other threads may still run kernels while the process exits.
  static auto* const instance = new Compiler(describe_machine());
  return *instance;
}

}  // namespace

Kernel compile_kernel(const Program& program, const KernelForm& form) {
  return compiler().compile(program, form);
}

Kernel compile_block_function(const UserCode& code) { return compiler().compile(code); }

void try_to_compile(const Bitcode& bitcode) { compiler().try_out(bitcode); }

}  // namespace chunkwise::internal
