#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "jit/program.hpp"

namespace chunkwise::internal {

/// How a kernel walks its rows and columns. The columns of every array are adjacent in memory,
/// unless the array has one value for a whole row.
struct KernelForm {
  /// For a program that folds: whether a row folds into one state. Otherwise all rows fold into
  /// one row of states.
  bool folds_columns = false;
  /// Bit `i` says that input `i` has one value for a whole row.
  std::uint64_t uniform_inputs = 0;

  friend bool operator==(const KernelForm&, const KernelForm&) = default;
};

inline constexpr int kMaxKernelInputs = 64;

constexpr std::size_t scalar_slots(DType dtype) { return (dtype.itemsize() + 7) / 8; }

/// Machine code for a program, which lives as long as this object.
class Kernel {
 public:
  /// `arrays` and `row_strides` list the inputs and then the outputs; a scalar fills the low bytes
  /// of its `scalar_slots`. Returns 0, or one more than the number of a Require instruction that
  /// failed.
  using Entry = std::int32_t (*)(std::int64_t rows, std::int64_t columns, std::byte* const* arrays,
                                 const std::int64_t* row_strides, const std::uint64_t* scalars);

  Entry entry = nullptr;
  std::shared_ptr<void> code;
  /// The size of the code and its constants.
  std::size_t bytes = 0;
};

/// From the cache in memory, else the one on disk, else the compiler. Thread-safe.
Kernel get_kernel(const Program& program, const KernelForm& form);

/// The same for a block function in bitcode. The entry must be cast to that function's type.
Kernel get_block_function(const UserCode& code);

/// From now on a fork waits for the compiler to be idle, so that the child can use it.
void prepare_compiler_for_fork();

}  // namespace chunkwise::internal
