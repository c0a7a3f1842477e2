#pragma once

#include "jit/kernel.hpp"

namespace chunkwise::internal {

/// Compiles for this CPU, or loads what an earlier process compiled. One caller at a time.
Kernel compile_kernel(const Program& program, const KernelForm& form);

}  // namespace chunkwise::internal
