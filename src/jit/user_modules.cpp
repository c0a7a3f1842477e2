#include "jit/user_modules.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Passes/PassBuilder.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "jit/bitcode.hpp"

namespace chunkwise::internal {

namespace {

using llvm::Attribute;

/// Changes with the way that modules are prepared, since cached kernels are known by their symbols.
constexpr const char* kRevision = "1";

/// The C functions that have vector forms, and whose only effect is on `errno`.
constexpr std::array kMathFunctions{"acos", "acosh", "asin",  "asinh", "atan",  "atan2", "atanh",
                                    "cbrt", "cos",   "cosh",  "erf",   "erfc",  "exp",   "exp10",
                                    "exp2", "expm1", "hypot", "log",   "log10", "log1p", "log2",
                                    "pow",  "sin",   "sinh",  "tan",   "tanh",  "sqrt"};

std::string vector_symbol(const UserCode& code) {
  return fmt::format("vector.{}.{}.{}", kRevision, code.bitcode->digest, code.symbol);
}

llvm::Function& function_of(const UserCode& code, llvm::Module& module) {
  return *module.getFunction(std::string(kUserPrefix) + code.symbol);
}

void run_passes(llvm::Module& module, llvm::TargetMachine& machine, llvm::StringRef pipeline) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

void hide_all_but(const llvm::Function& entry, llvm::Module& module) {
  for (llvm::GlobalValue& value : module.global_values()) {
    if (&value != &entry && !value.isDeclaration()) value.setLinkage(value.InternalLinkage);
  }
}

llvm::Function* define_inline(llvm::FunctionType* type, const std::string& name,
                              const TargetCpu& cpu, llvm::Module& module) {
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module);
  function->addFnAttr(Attribute::AlwaysInline);
  set_target(*function, cpu);
  llvm::BasicBlock::Create(module.getContext(), "", function);
  return function;
}

/// "sin" for `sin`, `sinf` and `llvm.sin.f32`. Empty for what is not in kMathFunctions.
std::string math_name(const llvm::Function& function) {
  llvm::Type* type = function.getReturnType();
  if (!function.isDeclaration() || !(type->isFloatTy() || type->isDoubleTy())) return "";
  llvm::StringRef name = function.getName();
  if (name.consume_front("llvm.")) {
    name = name.split('.').first;
  } else if (type->isFloatTy() && !name.consume_back("f")) {
    return "";
  }
  const std::vector parameters(name == "atan2" || name == "hypot" || name == "pow" ? 2 : 1, type);
  const bool is_known =
      function.getFunctionType() == llvm::FunctionType::get(type, parameters, false) &&
      std::ranges::any_of(kMathFunctions, [&](auto* known) { return name == known; });
  return is_known ? name.str() : "";
}

/// Defines the form of a math function that the vectoriser may call, and returns its description.
std::string define_vector_math(llvm::Function& scalar, const std::string& name, unsigned lanes,
                               const TargetCpu& cpu) {
  llvm::Type* type = llvm::FixedVectorType::get(scalar.getReturnType(), lanes);
  llvm::Function* vector =
      define_inline(llvm::FunctionType::get(type, std::vector(scalar.arg_size(), type), false),
                    "math." + scalar.getName().str(), cpu, *scalar.getParent());
  llvm::IRBuilder<> ir(&vector->getEntryBlock());
  Values arguments;
  for (llvm::Argument& argument : vector->args()) arguments.push_back(&argument);
  ir.CreateRet(Emitter{ir, cpu}.math(name, arguments));
  return fmt::format("_ZGV_LLVM_N{}{}_{}({})", lanes, std::string(scalar.arg_size(), 'v'),
                     scalar.getName().str(), vector->getName().str());
}

/// Lets loops vectorise across math calls, which then give what the built-in functions give.
void offer_vector_math(llvm::Module& module, unsigned lanes, const TargetCpu& cpu) {
  std::vector<std::pair<llvm::Function*, std::vector<llvm::CallInst*>>> used;
  for (llvm::Function& function : module) {
    if (math_name(function).empty()) continue;
    auto& calls = used.emplace_back(&function, std::vector<llvm::CallInst*>()).second;
    for (llvm::User* user : function.users()) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (call != nullptr && call->getCalledFunction() == &function) calls.push_back(call);
    }
  }
  for (const auto& [function, calls] : used) {
    function->setMemoryEffects(llvm::MemoryEffects::none());
    function->setDoesNotThrow();
    function->setWillReturn();
    function->setSpeculatable();
    const std::string name = math_name(*function);
    if (name == "sqrt") continue;  // An instruction.
    const Attribute variant = Attribute::get(module.getContext(), "vector-function-abi-variant",
                                             define_vector_math(*function, name, lanes, cpu));
    for (llvm::CallInst* call : calls) call->addFnAttr(variant);
  }
}

/// Asks that a loop of `lanes` turns become one turn on vectors.
llvm::MDNode* vectorize_hint(llvm::IRBuilder<>& ir, unsigned lanes) {
  llvm::LLVMContext& context = ir.getContext();
  const auto name = [&](const char* text) { return llvm::MDString::get(context, text); };
  llvm::Metadata* width = llvm::ConstantAsMetadata::get(ir.getInt32(lanes));
  llvm::MDNode* hint = llvm::MDNode::getDistinct(
      context, {nullptr, llvm::MDNode::get(context, {name("llvm.loop.vectorize.width"), width}),
                llvm::MDNode::get(context, {name("llvm.loop.unroll.disable")})});
  hint->replaceOperandWith(0, hint);
  return hint;
}

/// Writes the body of `vector`: a loop that calls `scalar` for each lane.
void write_lane_loop(llvm::Function& vector, llvm::Function& scalar, unsigned lanes) {
  llvm::BasicBlock* entry = &vector.getEntryBlock();
  llvm::IRBuilder<> ir(entry);
  // Vectors of bools are packed in memory, so they pass through it as bytes.
  const auto stored = [&](llvm::Type* type) {
    return type->isIntOrIntVectorTy(1) ? type->getWithNewBitWidth(8) : type;
  };
  const auto room_for = [&](llvm::Type* type) {
    llvm::AllocaInst* room = ir.CreateAlloca(llvm::ArrayType::get(stored(type), lanes));
    room->setAlignment(llvm::Align(64));
    return room;
  };
  const auto store = [&](Value value, Value pointer, std::uint64_t alignment) {
    ir.CreateAlignedStore(ir.CreateZExtOrBitCast(value, stored(value->getType())), pointer,
                          llvm::Align(alignment));
  };
  const auto load = [&](llvm::Type* type, Value pointer) {
    return ir.CreateTruncOrBitCast(ir.CreateAlignedLoad(stored(type), pointer, llvm::Align(1)),
                                   type);
  };
  Value results = room_for(scalar.getReturnType());
  Values arguments;
  for (const llvm::Argument& parameter : scalar.args()) {
    arguments.push_back(room_for(parameter.getType()));
    store(vector.getArg(parameter.getArgNo()), arguments.back(), 64);
  }

  auto* loop = llvm::BasicBlock::Create(ir.getContext(), "", &vector);
  auto* after = llvm::BasicBlock::Create(ir.getContext(), "", &vector);
  ir.CreateBr(loop);
  ir.SetInsertPoint(loop);
  llvm::PHINode* lane = ir.CreatePHI(ir.getInt64Ty(), 2);
  for (const llvm::Argument& parameter : scalar.args()) {
    Value& argument = arguments[parameter.getArgNo()];
    argument = load(parameter.getType(),
                    ir.CreateInBoundsGEP(stored(parameter.getType()), argument, lane));
  }
  llvm::CallInst* call = ir.CreateCall(&scalar, arguments);
  call->setCallingConv(scalar.getCallingConv());
  call->addFnAttr(Attribute::AlwaysInline);
  store(call, ir.CreateInBoundsGEP(stored(call->getType()), results, lane), 1);
  Value next = ir.CreateNUWAdd(lane, ir.getInt64(1));
  lane->addIncoming(ir.getInt64(0), entry);
  lane->addIncoming(next, loop);
  ir.CreateCondBr(ir.CreateICmpULT(next, ir.getInt64(lanes)), loop, after)
      ->setMetadata(llvm::LLVMContext::MD_loop, vectorize_hint(ir, lanes));
  ir.SetInsertPoint(after);
  ir.CreateRet(load(vector.getReturnType(), results));
}

}  // namespace

Value Emitter::call_user(const UserCode& code, DType result, Values arguments) const {
  std::vector<llvm::Type*> types;
  for (Value& argument : arguments) {
    types.push_back(argument->getType());
    if (mask == nullptr) continue;
    // Unused lanes repeat the first, so the function sees no value that the array does not have.
    const std::vector<int> first(llvm::cast<llvm::FixedVectorType>(types[0])->getNumElements());
    argument = ir.CreateSelect(mask, argument, ir.CreateShuffleVector(argument, first));
  }
  auto* type =
      llvm::FunctionType::get(types[0]->getWithNewType(element_type(result)), types, false);
  return ir.CreateCall(
      ir.GetInsertBlock()->getModule()->getOrInsertFunction(vector_symbol(code), type), arguments);
}

std::unique_ptr<llvm::Module> parse_module(const Bitcode& bitcode, llvm::LLVMContext& context) {
  auto module = llvm::parseBitcodeFile(llvm::MemoryBufferRef(bitcode.bytes, ""), context);
  if (!module) fail<ValueError>("{}", llvm::toString(module.takeError()));
  return std::move(*module);
}

std::unique_ptr<llvm::Module> UserModules::whole(const Bitcode& bitcode,
                                                 llvm::LLVMContext& context) const {
  auto module = parse_module(bitcode, context);
  llvm::StripDebugInfo(*module);
  while (!module->named_metadata_empty()) {
    module->eraseNamedMetadata(&*module->named_metadata_begin());
  }
  module->setTargetTriple(machine.getTargetTriple().str());
  module->setDataLayout(machine.createDataLayout());
  for (llvm::Function& function : *module) {
    if (function.isDeclaration()) continue;
    // The options of the compiler that made it would keep it from being inlined, or leak into ours.
    for (const Attribute option : function.getAttributes().getFnAttrs()) {
      if (option.isStringAttribute()) function.removeFnAttr(option.getKindAsString());
    }
    function.removeFnAttr(Attribute::OptimizeNone);
    function.removeFnAttr(Attribute::NoInline);
    function.addFnAttr(Attribute::InlineHint);
    set_target(function, cpu);
  }
  return module;
}

std::unique_ptr<llvm::Module> UserModules::block_function(const UserCode& code,
                                                          llvm::LLVMContext& context) const {
  auto module = whole(*code.bitcode, context);
  llvm::Function& entry = function_of(code, *module);
  entry.setName(kKernelSymbol);
  entry.setLinkage(llvm::Function::ExternalLinkage);
  entry.setVisibility(llvm::Function::DefaultVisibility);
  hide_all_but(entry, *module);
  run_passes(*module, machine, "default<O2>");
  return module;
}

void UserModules::inline_into(llvm::Module& kernel, const Program& program) const {
  bool has_user_code = false;
  for (const Instruction& instruction : program.instructions) {
    if (!instruction.apply.code) continue;
    const UserCode& code = *instruction.apply.code;
    const llvm::Function* declared = kernel.getFunction(vector_symbol(code));
    if (!declared->isDeclaration()) continue;
    const unsigned lanes =
        llvm::cast<llvm::FixedVectorType>(declared->getReturnType())->getNumElements();

    auto module = whole(*code.bitcode, kernel.getContext());
    llvm::Function* vector =
        define_inline(declared->getFunctionType(), vector_symbol(code), cpu, *module);
    write_lane_loop(*vector, function_of(code, *module), lanes);
    hide_all_but(*vector, *module);
    run_passes(*module, machine, "globaldce");
    offer_vector_math(*module, lanes, cpu);
    run_passes(*module, machine, "default<O2>");
    hide_all_but(*vector, *module);
    if (llvm::Linker::linkModules(kernel, std::move(module))) {
      fail<Error>("cannot link the function '{}' into a kernel", code.symbol);
    }
    has_user_code = true;
  }
  if (!has_user_code) return;
  hide_all_but(*kernel.getFunction(kKernelSymbol), kernel);
  run_passes(kernel, machine, "always-inline,globaldce");
}

}  // namespace chunkwise::internal
