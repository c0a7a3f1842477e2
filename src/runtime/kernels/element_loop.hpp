#pragma once

#include "base/scratch.hpp"
#include "jit/kernel.hpp"

namespace chunkwise::internal {

/// Whether the instruction calls a native loop, a user's or an Op::Host, which no kernel can hold.
bool calls_loop(const Instruction& instruction);

/// The arguments of a Kernel::Entry.
struct KernelCall {
  std::int64_t rows;
  std::int64_t columns;
  std::byte* const* arrays;
  const std::int64_t* row_strides;
  const std::uint64_t* scalars;
};

/// Stands in for the kernel of a program that only stores the result of one such instruction.
void run_element_loop(const Program& program, const KernelForm& form, const KernelCall& call,
                      Scratch& scratch);

}  // namespace chunkwise::internal
