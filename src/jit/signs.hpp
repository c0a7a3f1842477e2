#pragma once

#include <llvm/IR/Function.h>

#include <cstdint>

namespace chunkwise::internal {

enum class Sign : std::uint8_t { Signed, Unsigned, Unknown };

/// Of a function's integer result (`place` 0) or parameter. IR has no unsigned types. It marks
/// narrow integers, and debug information tells of all. Without either, an integer is Signed if the
/// code computes with it only as with a signed one.
Sign sign_at(const llvm::Function& function, unsigned place);

}  // namespace chunkwise::internal
