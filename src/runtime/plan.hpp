#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/cells.hpp"
#include "runtime/temporary.hpp"

namespace chunkwise::internal {

/// The physical plan: passes to run in order. Nothing is read or allocated before `run`.
class Plan {
 public:
  /// With `peers`, all ranks make the same plan, and each runs its share of each pass.
  explicit Plan(Config config, Peers* peers = nullptr);

  /// The stored arrays that the passes read.
  [[nodiscard]] Operands& operands() { return *evaluation_.operands; }

  [[nodiscard]] bool is_shared() const { return evaluation_.peers != nullptr; }

  /// The memory budget in bytes. No plan may depend on the thread count, since no result may.
  [[nodiscard]] std::int64_t budget() const { return evaluation_.config.memory; }

  void add(std::unique_ptr<Pass> pass) { passes_.push_back(std::move(pass)); }

  /// An intermediate result, which a pass that is added before its readers must write.
  /// `name` is for `explain`.
  TemporaryPtr temporary(const Coords& shape, DType dtype, const Coords& block_shape,
                         const std::string& name);

  /// Takes `bytes` of the budget for intermediate results until the evaluation ends, if they are
  /// few enough. Otherwise returns false, and they belong in a file in `temp_dir`.
  bool reserve(std::int64_t bytes);
  [[nodiscard]] const std::string& temp_dir() const { return evaluation_.config.temp_dir; }

  [[nodiscard]] std::string explain() const;
  /// Frees each intermediate result after its last reader, if nothing else refers to it.
  void run();

 private:
  Evaluation evaluation_;
  std::vector<std::unique_ptr<Pass>> passes_;
  int temporaries_ = 0;
};

}  // namespace chunkwise::internal
