#pragma once

#include <optional>
#include <vector>

#include "runtime/kernels/routine.hpp"
#include "runtime/reading/read.hpp"

namespace chunkwise::internal {

/// One kernel's share of a formula.
struct KernelStage {
  /// Binds one of the routine's arrays to a buffer that carries a value between stages.
  struct Carried {
    std::size_t array;
    std::size_t buffer;
    DType dtype;
  };

  Routine routine;
  std::vector<Read> reads;
  std::vector<Carried> carried;
  /// How many arrays the routine has, not counting the formula's outputs in the last stage.
  std::size_t arrays;
};

struct KernelStages {
  std::vector<KernelStage> list;
  std::size_t buffers = 0;
};

/// The most outputs that a formula may have.
inline constexpr std::size_t kMaxOutputs = 12;

/// Nearly always gives one stage. A very long formula is cut up, since compile time grows faster
/// than a kernel's length, and since all of a kernel's operands must be in memory at once.
KernelStages split_into_stages(const Formula& formula);

}  // namespace chunkwise::internal
