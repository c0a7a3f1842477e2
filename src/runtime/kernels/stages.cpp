#include "runtime/kernels/stages.hpp"

#include <algorithm>
#include <map>

#include "runtime/kernels/element_loop.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::size_t kMaxInstructions = 192;
constexpr std::size_t kMaxInputs = 32;
static_assert(kMaxInputs + 3 + 2 * kMaxOutputs <= kMaxKernelInputs);

class Splitter {
 public:
  explicit Splitter(const Formula& formula)
      : formula_(formula),
        instructions_(formula.program.instructions),
        slots_(instructions_.size()),
        last_uses_(instructions_.size(), 0) {
    std::size_t accesses = 0;
    std::size_t scalars = 0;
    for (std::size_t i = 0; i < instructions_.size(); ++i) {
      if (instructions_[i].kind == Instruction::Kind::Input) slots_[i] = accesses++;
      if (instructions_[i].kind == Instruction::Kind::Scalar) slots_[i] = scalars++;
      for (const int argument : instructions_[i].arguments) last_uses_[argument] = i;
    }
    for (const Output& output : formula.program.outputs) {
      for (const int value : output.values) last_uses_[value] = instructions_.size();
    }
  }

  KernelStages split() {
    for (std::size_t i = 0; i < instructions_.size(); ++i) {
      if (instructions_[i].kind != Instruction::Kind::Apply) continue;
      if (needs_new_stage(instructions_[i])) {
        carry_over(i);
        close_stage();
      }
      Instruction instruction = instructions_[i];
      for (int& argument : instruction.arguments) argument = local(argument);
      open_.values[static_cast<int>(i)] = open_.program.add(std::move(instruction));
      open_.computed.push_back(static_cast<int>(i));
    }
    if (ends_in_loop() && !stores_only(open_.computed.back())) {
      carry_over(instructions_.size());
      close_stage();
    }
    for (Output output : formula_.program.outputs) {
      for (int& value : output.values) value = local(value);
      open_.program.outputs.push_back(std::move(output));
    }
    close_stage();
    return std::move(stages_);
  }

 private:
  struct OpenStage {
    Program program;
    std::vector<Scalar> scalars;
    std::vector<Read> reads;
    std::vector<KernelStage::Carried> carried;
    std::size_t arrays = 0;
    std::map<int, int> values;  // from the formula's numbers to the stage's
    std::vector<int> computed;
    std::vector<int> received;
  };

  /// A native loop has a stage to itself.
  [[nodiscard]] bool needs_new_stage(const Instruction& next) const {
    if (open_.computed.empty()) return false;
    return calls_loop(next) || ends_in_loop() ||
           open_.program.instructions.size() >= kMaxInstructions ||
           open_.arrays + next.arguments.size() > kMaxInputs + 2;
  }

  [[nodiscard]] bool ends_in_loop() const {
    return !open_.computed.empty() && calls_loop(instructions_[open_.computed.back()]);
  }

  [[nodiscard]] bool stores_only(int value) const {
    const std::vector<Output>& outputs = formula_.program.outputs;
    return outputs.size() == 1 && outputs[0].action == Output::Action::Store &&
           outputs[0].values[0] == value;
  }

  /// The open stage's number for a value of the formula, which it reads in if it has to.
  int local(int value) {
    if (const auto found = open_.values.find(value); found != open_.values.end()) {
      return found->second;
    }
    const Instruction& original = instructions_[value];
    Instruction read_in{Instruction::Kind::Input, original.dtype};
    if (original.kind == Instruction::Kind::Scalar) {
      read_in.kind = original.kind;
      open_.scalars.push_back(formula_.scalars[slots_[value]]);
    } else if (original.kind == Instruction::Kind::Input) {
      const Access& access = formula_.accesses[slots_[value]];
      const std::size_t array = open_.arrays++;
      if (std::ranges::none_of(open_.reads, [&](Read& read) { return read.join(access, array); })) {
        open_.reads.emplace_back(access, array);
      }
    } else {
      open_.carried.push_back({open_.arrays++, slots_[value], original.dtype});
      open_.received.push_back(value);
    }
    return open_.values[value] = open_.program.add(std::move(read_in));
  }

  /// Has the open stage store what the instructions from `next` on need of it.
  void carry_over(std::size_t next) {
    for (const int value : open_.computed) {
      if (last_uses_[value] < next) continue;
      if (free_buffers_.empty()) free_buffers_.push_back(stages_.buffers++);
      slots_[value] = free_buffers_.back();
      free_buffers_.pop_back();
      open_.program.outputs.push_back({.values = {open_.values[value]}});
      open_.carried.push_back({open_.arrays++, slots_[value], instructions_[value].dtype});
    }
    for (const int value : open_.received) {
      if (last_uses_[value] < next) free_buffers_.push_back(slots_[value]);
    }
  }

  void close_stage() {
    stages_.list.push_back({Routine(std::move(open_.program), open_.scalars),
                            std::move(open_.reads), std::move(open_.carried), open_.arrays});
    open_ = {};
  }

  const Formula& formula_;
  const std::vector<Instruction>& instructions_;
  /// The access, the scalar or the buffer that has each value.
  std::vector<std::size_t> slots_;
  std::vector<std::size_t> last_uses_;
  std::vector<std::size_t> free_buffers_;
  OpenStage open_;
  KernelStages stages_;
};

}  // namespace

KernelStages split_into_stages(const Formula& formula) { return Splitter(formula).split(); }

}  // namespace chunkwise::internal
