#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <cstring>

#include "base/dtypes.hpp"
#include "jit/emitter.hpp"

namespace chunkwise::internal {

namespace {

/// At least 16 whatever the CPU, so that a sum's bits do not depend on its vector width.
unsigned choose_lanes(const Program& program, const KernelForm& form, const TargetCpu& cpu) {
  // Unless columns fold apart, where the width changes no bit and the states should fit registers.
  const bool folds_rows = program.folds() && !form.folds_columns;
  if (folds_rows && cpu.math_bits < 512 && program.output_types().size() > 2) return 8;
  std::size_t widest = 1;
  for (const Instruction& instruction : program.instructions) {
    widest = std::max(widest, instruction.dtype.itemsize());
  }
  for (const DType dtype : program.output_types()) widest = std::max(widest, dtype.itemsize());
  // A fold waits for its last step, so it needs more vectors in flight, if registers allow.
  const unsigned least = program.folds() && program.output_types().size() <= 2 ? 32 : 16;
  return std::max(least, static_cast<unsigned>(64 / widest));
}

/// Writes the loops of one kernel around its program.
class KernelWriter {
 public:
  KernelWriter(const Program& program, const KernelForm& form, const TargetCpu& cpu,
               llvm::Function* function)
      : program_(program),
        form_(form),
        lanes_(choose_lanes(program, form, cpu)),
        ir_(llvm::BasicBlock::Create(function->getContext(), "", function)),
        emitter_{ir_, cpu},
        rows_(function->getArg(0)),
        columns_(function->getArg(1)),
        status_(ir_.CreateAlloca(ir_.getInt32Ty())) {
    ir_.CreateStore(ir_.getInt32(0), status_);
    const auto slot = [&](unsigned argument, std::size_t number) {
      return ir_.CreateConstGEP1_64(ir_.getInt64Ty(), function->getArg(argument), number);
    };
    const auto describe = [&](DType dtype) {
      const std::size_t number = inputs_.size() + outputs_.size();
      return ArrayArgument{dtype, ir_.CreateLoad(ir_.getPtrTy(), slot(2, number)),
                           ir_.CreateLoad(ir_.getInt64Ty(), slot(3, number))};
    };
    for (const DType dtype : program.input_types()) inputs_.push_back(describe(dtype));
    for (const DType dtype : program.output_types()) outputs_.push_back(describe(dtype));
    std::size_t slots = 0;
    for (const Instruction& instruction : program.instructions) {
      if (instruction.kind != Instruction::Kind::Scalar) continue;
      scalars_.push_back(load_uniform(instruction.dtype, slot(4, slots)));
      slots += scalar_slots(instruction.dtype);
    }
  }

  void write() {
    if (!program_.folds()) {
      write_map();
    } else if (form_.folds_columns) {
      write_column_fold();
    } else {
      write_row_fold();
    }
    ir_.CreateRet(ir_.CreateLoad(ir_.getInt32Ty(), status_));
  }

 private:
  struct ArrayArgument {
    DType dtype;
    Value data;
    Value row_stride;
  };

  /// Takes the loop's index and the values carried from its last turn, and gives the next ones.
  using Body = std::function<Values(Value, const Values&)>;

  void write_map() {
    each_row({}, [&](Value row, const Values&) {
      return each_vector({}, [&](Value column, const Values&) {
        const Values values = compute(row, column);
        Values results;
        for (const Output& output : program_.outputs) {
          Values picked = pick(values, output.values);
          Value last = picked.back();
          picked.pop_back();
          const bool stores = output.action == Output::Action::Store;
          results.push_back(stores ? last : emitter_.fold_finish(output, picked, last));
        }
        store_outputs(results, row, column);
        return Values{};
      });
    });
  }

  void write_row_fold() {
    each_vector({}, [&](Value column, const Values&) {
      Value top = ir_.getInt64(0);
      const Values empty = initial_states();
      const Values first = each_fold([&](const Output& output, auto own) {
        return own(Emitter::fold_resumes(output) ? load_outputs(top, column) : empty);
      });
      const Values last = each_row(first, [&](Value row, const Values& before) {
        return fold_in(before, compute(row, column));
      });
      const Values stored = load_outputs(top, column);
      const Values next = each_fold([&](const Output& output, auto own) {
        return Emitter::fold_resumes(output)
                   ? merge_where(emitter_.fold_is_due(own(stored), own(last)), output, own(last),
                                 own(empty))
                   : emitter_.fold_merge(output, own(stored), own(last));
      });
      store_outputs(next, top, column);
      return Values{};
    });
  }

  /// `a`, merged with `b` in the given lanes. It costs little if there are none.
  Values merge_where(Value lanes, const Output& output, const Values& a, const Values& b) {
    Value turns = ir_.CreateZExt(ir_.CreateOrReduce(lanes), ir_.getInt64Ty());
    return loop(ir_.getInt64(0), turns, 1, a, [&](Value, const Values&) {
      Values merged = emitter_.fold_merge(output, a, b);
      for (std::size_t i = 0; i < a.size(); ++i)
        merged[i] = ir_.CreateSelect(lanes, merged[i], a[i]);
      return merged;
    });
  }

  void write_column_fold() {
    each_row({}, [&](Value row, const Values&) {
      Values state = each_vector(initial_states(), [&](Value column, const Values& before) {
        Values after = fold_in(before, compute(row, column));
        for (std::size_t i = 0; emitter_.mask != nullptr && i < after.size(); ++i) {
          after[i] = ir_.CreateSelect(emitter_.mask, after[i], before[i]);
        }
        return after;
      });
      for (unsigned half = lanes_ / 2; half != 0; half /= 2) {
        state = merge(some_lanes(state, 0, half), some_lanes(state, half, half));
      }
      store_outputs(merge(load_outputs(row, ir_.getInt64(0)), state), row, ir_.getInt64(0));
      return Values{};
    });
  }

  Values loop(Value begin, Value end, unsigned step, const Values& first, const Body& body) {
    llvm::BasicBlock* before = ir_.GetInsertBlock();
    const auto new_block = [&] {
      return llvm::BasicBlock::Create(ir_.getContext(), "", before->getParent());
    };
    llvm::BasicBlock* head = new_block();
    llvm::BasicBlock* after = new_block();
    ir_.CreateCondBr(ir_.CreateICmpSLT(begin, end), head, after);
    const auto start_phis = [&](const Values& values) {
      Values phis;
      for (Value value : values) {
        llvm::PHINode* phi = ir_.CreatePHI(value->getType(), 2);
        phi->addIncoming(value, before);
        phis.push_back(phi);
      }
      return phis;
    };
    ir_.SetInsertPoint(after);
    Values last = start_phis(first);
    ir_.SetInsertPoint(head);
    Value index = start_phis({begin}).front();
    const Values carried = start_phis(first);

    const Values next = body(index, carried);
    Value next_index = ir_.CreateNSWAdd(index, ir_.getInt64(step));
    const auto close = [&](Value phi, Value value) {
      llvm::cast<llvm::PHINode>(phi)->addIncoming(value, ir_.GetInsertBlock());
    };
    close(index, next_index);
    for (std::size_t i = 0; i < next.size(); ++i) {
      close(carried[i], next[i]);
      close(last[i], next[i]);
    }
    ir_.CreateCondBr(ir_.CreateICmpSLT(next_index, end), head, after);
    ir_.SetInsertPoint(after);
    return last;
  }

  Values each_row(const Values& first, const Body& body) {
    return loop(ir_.getInt64(0), rows_, 1, first, body);
  }

  /// The whole vectors of a row, and then the rest of it under a mask.
  Values each_vector(const Values& first, const Body& body) {
    Value whole = ir_.CreateAnd(columns_, ~static_cast<std::uint64_t>(lanes_ - 1));
    const Values middle = loop(ir_.getInt64(0), whole, lanes_, first, body);
    return loop(whole, columns_, lanes_, middle, [&](Value column, const Values& carried) {
      llvm::Type* lane_type = ir_.getIntNTy(512 / lanes_);
      Value rest = ir_.CreateTrunc(ir_.CreateSub(columns_, whole), lane_type);
      emitter_.mask =
          ir_.CreateICmpSLT(ir_.CreateStepVector(llvm::FixedVectorType::get(lane_type, lanes_)),
                            ir_.CreateVectorSplat(lanes_, rest));
      Values next = body(column, carried);
      emitter_.mask = nullptr;
      return next;
    });
  }

  llvm::Type* memory_type(DType dtype) {
    return dtype.is_bool() ? ir_.getInt8Ty() : emitter_.element_type(dtype);
  }

  Value address(const ArrayArgument& array, Value row, Value column) {
    Value start = ir_.CreatePtrAdd(array.data, ir_.CreateMul(row, array.row_stride));
    llvm::Type* type = memory_type(array.dtype);
    return ir_.CreateGEP(array.dtype.is_complex() ? llvm::ArrayType::get(type, 2) : type, start,
                         column);
  }

  Value mask_for(DType dtype) {
    return dtype.is_complex() ? emitter_.pair(emitter_.mask, emitter_.mask) : emitter_.mask;
  }

  Value load_uniform(DType dtype, Value pointer) {
    if (dtype.is_complex()) {
      Value real = load_uniform(part_type(dtype), pointer);
      Value second = ir_.CreateConstGEP1_64(memory_type(dtype), pointer, 1);
      return emitter_.pair(real, load_uniform(part_type(dtype), second));
    }
    Value values = ir_.CreateVectorSplat(
        lanes_, ir_.CreateAlignedLoad(memory_type(dtype), pointer, llvm::Align(1)));
    return dtype.is_bool() ? ir_.CreateIsNotNull(values) : values;
  }

  Value load_vector(DType dtype, Value pointer, unsigned lanes) {
    auto* type =
        llvm::FixedVectorType::get(memory_type(dtype), dtype.is_complex() ? 2 * lanes : lanes);
    Value values = nullptr;
    if (emitter_.mask == nullptr) {
      values = ir_.CreateAlignedLoad(type, pointer, llvm::Align(1));
    } else {
      values = ir_.CreateMaskedLoad(type, pointer, llvm::Align(1), mask_for(dtype),
                                    llvm::Constant::getNullValue(type));
    }
    return dtype.is_bool() ? ir_.CreateIsNotNull(values) : values;
  }

  void store_outputs(const Values& results, Value row, Value column) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      Value values = results[i];
      if (outputs_[i].dtype.is_bool()) values = emitter_.cast(values, bool_, uint8);
      Value pointer = address(outputs_[i], row, column);
      if (emitter_.mask == nullptr) {
        ir_.CreateAlignedStore(values, pointer, llvm::Align(1));
      } else {
        ir_.CreateMaskedStore(values, pointer, llvm::Align(1), mask_for(outputs_[i].dtype));
      }
    }
  }

  static Values pick(const Values& values, const std::vector<int>& numbers) {
    Values picked;
    for (const int number : numbers) picked.push_back(values[number]);
    return picked;
  }

  /// Every value of the program, for one vector of elements.
  Values compute(Value row, Value column) {
    Values values;
    std::size_t inputs = 0;
    std::size_t scalars = 0;
    for (const Instruction& instruction : program_.instructions) {
      const Values arguments = pick(values, instruction.arguments);
      if (instruction.kind == Instruction::Kind::Scalar) {
        values.push_back(scalars_[scalars++]);
      } else if (instruction.kind == Instruction::Kind::Input) {
        const bool uniform = ((form_.uniform_inputs >> inputs) & 1U) != 0;
        Value pointer = address(inputs_[inputs++], row, uniform ? ir_.getInt64(0) : column);
        values.push_back(uniform ? load_uniform(instruction.dtype, pointer)
                                 : load_vector(instruction.dtype, pointer, lanes_));
      } else if (instruction.apply.op == Op::Require) {
        report_unless(arguments[0], values.size() + 1);
        values.push_back(arguments[1]);
      } else {
        const DType operand = program_.instructions[instruction.arguments.back()].dtype;
        values.push_back(emitter_.apply(instruction.apply, operand, instruction.dtype, arguments));
      }
    }
    return values;
  }

  void report_unless(Value holds, std::size_t status) {
    Value fails = ir_.CreateNot(holds);
    if (emitter_.mask != nullptr) fails = ir_.CreateAnd(fails, emitter_.mask);
    ir_.CreateStore(ir_.CreateSelect(ir_.CreateOrReduce(fails),
                                     ir_.getInt32(static_cast<std::uint32_t>(status)),
                                     ir_.CreateLoad(ir_.getInt32Ty(), status_)),
                    status_);
  }

  // The states of all folds are kept in one list of fields, in the order of the outputs.

  Values initial_states() {
    Values fields;
    for (const Output& output : program_.outputs) {
      for (const Scalar& field : initial_state(output.fold, output.folded)) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, field.bytes(), sizeof(bits));
        llvm::Type* type = emitter_.element_type(field.dtype());
        Value element = ir_.CreateBitCast(ir_.getIntN(type->getScalarSizeInBits(), bits), type);
        fields.push_back(ir_.CreateVectorSplat(lanes_, element));
      }
    }
    return fields;
  }

  /// Joins `step(output, own)` of each fold, where `own` cuts its fields out of a list of all.
  template <class Step>
  Values each_fold(Step step) {
    Values joined;
    for (const Output& output : program_.outputs) {
      const auto own = [&](const Values& fields) {
        const auto first = fields.begin() + std::ssize(joined);
        return Values(first, first + std::ssize(initial_state(output.fold, output.folded)));
      };
      const Values next = step(output, own);
      joined.insert(joined.end(), next.begin(), next.end());
    }
    return joined;
  }

  Values fold_in(const Values& state, const Values& values) {
    return each_fold([&](const Output& output, auto own) {
      const Values picked = pick(values, output.values);
      return output.action == Output::Action::Merge
                 ? emitter_.fold_merge(output, own(state), picked)
                 : emitter_.fold_update(output, own(state), picked);
    });
  }

  Values merge(const Values& a, const Values& b) {
    return each_fold([&](const Output& output, auto own) {
      return emitter_.fold_merge(output, own(a), own(b));
    });
  }

  Values some_lanes(Values fields, unsigned first, unsigned count) {
    for (Value& field : fields) {
      field = ir_.CreateShuffleVector(field, llvm::createSequentialMask(first, count, 0));
    }
    return fields;
  }

  Values load_outputs(Value row, Value column) {
    const unsigned lanes = form_.folds_columns ? 1 : lanes_;
    Values stored;
    for (const ArrayArgument& array : outputs_) {
      stored.push_back(load_vector(array.dtype, address(array, row, column), lanes));
    }
    return stored;
  }

  const Program& program_;
  KernelForm form_;
  unsigned lanes_;
  llvm::IRBuilder<> ir_;
  Emitter emitter_;
  Value rows_;
  Value columns_;
  Value status_;
  std::vector<ArrayArgument> inputs_;
  std::vector<ArrayArgument> outputs_;
  Values scalars_;
};

}  // namespace

void set_target(llvm::Function& function, const TargetCpu& cpu) {
  function.addFnAttr("target-cpu", cpu.name);
  function.addFnAttr("target-features", cpu.features);
  // Without these, LLVM splits 512-bit vectors, also where they are arguments of math functions.
  function.addFnAttr("prefer-vector-width", "512");
  function.addFnAttr("min-legal-vector-width", "512");
}

void emit_kernel(const Program& program, const KernelForm& form, const TargetCpu& cpu,
                 llvm::Module& module) {
  llvm::IRBuilder<> types(module.getContext());
  llvm::Type* pointer = types.getPtrTy();
  auto* type = llvm::FunctionType::get(
      types.getInt32Ty(), {types.getInt64Ty(), types.getInt64Ty(), pointer, pointer, pointer},
      false);
  auto* function =
      llvm::Function::Create(type, llvm::Function::ExternalLinkage, kKernelSymbol, module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  set_target(*function, cpu);
  KernelWriter(program, form, cpu, function).write();
}

}  // namespace chunkwise::internal
