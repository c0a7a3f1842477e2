#include "runtime/kernels/element_loop.hpp"

#include <algorithm>
#include <array>

#include "base/strided.hpp"
#include "graph/user_code.hpp"
#include "runtime/kernels/host_loops.hpp"

namespace chunkwise::internal {

namespace {

/// The loop takes only dense arrays, so a repeated value is written out this many times.
constexpr std::int64_t kRun = 1024;

struct LoopInput {
  const std::byte* data;
  std::int64_t row_stride;
  DType dtype;
  /// Empty unless the input has one value for a whole row.
  MutableBytes repeated;
};

}  // namespace

bool calls_loop(const Instruction& instruction) {
  return instruction.apply.op == Op::Host ||
         (instruction.apply.code && instruction.apply.code->loop);
}

void run_element_loop(const Program& program, const KernelForm& form, const KernelCall& call,
                      Scratch& scratch) {
  const Scratch::Frame frame(scratch);
  const Instruction& applied = program.instructions.back();
  const auto inputs = scratch.take_array<LoopInput>(program.instructions.size() - 1);
  const auto run = static_cast<std::size_t>(std::min(kRun, call.columns));
  std::size_t array = 0;
  const std::uint64_t* scalar = call.scalars;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const DType dtype = program.instructions[i].dtype;
    bool repeats = true;
    if (program.instructions[i].kind == Instruction::Kind::Scalar) {
      inputs[i] = {reinterpret_cast<const std::byte*>(scalar), 0, dtype, {}};
      scalar += scalar_slots(dtype);
    } else {
      inputs[i] = {call.arrays[array], call.row_strides[array], dtype, {}};
      repeats = ((form.uniform_inputs >> array++) & 1U) != 0;
    }
    if (repeats) inputs[i].repeated = scratch.take(run * dtype.itemsize());
  }

  const auto offset = [](std::int64_t column, DType dtype) {
    return column * static_cast<std::int64_t>(dtype.itemsize());
  };
  std::array<const void*, kMaxUserParameters> pointers{};
  for (std::int64_t row = 0; row < call.rows; ++row) {
    for (const LoopInput& input : inputs) {
      if (input.repeated.empty() || (row != 0 && input.row_stride == 0)) continue;
      fill_bytes(input.repeated,
                 Scalar::from_bytes(input.dtype, input.data + row * input.row_stride));
    }
    std::byte* output = call.arrays[array] + row * call.row_strides[array];
    for (std::int64_t column = 0; column < call.columns; column += kRun) {
      for (std::size_t i = 0; i < applied.arguments.size(); ++i) {
        const LoopInput& input = inputs[applied.arguments[i]];
        pointers[i] = input.repeated.empty()
                          ? input.data + row * input.row_stride + offset(column, input.dtype)
                          : input.repeated.data();
      }
      const std::int64_t count = std::min(kRun, call.columns - column);
      std::byte* results = output + offset(column, applied.dtype);
      if (applied.apply.code) {
        applied.apply.code->loop(count, pointers.data(), results);
      } else {
        run_host_loop({applied.apply.text, inputs[applied.arguments.back()].dtype, applied.dtype,
                       count, pointers.data(), results});
      }
    }
  }
}

}  // namespace chunkwise::internal
