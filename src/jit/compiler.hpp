#pragma once

#include "graph/user_code.hpp"
#include "jit/kernel.hpp"

namespace chunkwise::internal {

/// Compiles for this CPU, or loads what an earlier process compiled. One caller at a time.
Kernel compile_kernel(const Program& program, const KernelForm& form);
Kernel compile_block_function(const UserCode& code);

/// Compiles and links all of a module. Throws ValueError, or aborts, if that is impossible.
void try_to_compile(const Bitcode& bitcode);

}  // namespace chunkwise::internal
