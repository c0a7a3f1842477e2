#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "runtime/cells.hpp"
#include "runtime/folding.hpp"
#include "runtime/peers.hpp"

namespace chunkwise::internal {

/// Arrays of one shape that are computed element by element, before they are compiled.
struct StoreSpec {
  /// Has one Store output for each target.
  Formula formula;
  std::vector<TargetPtr> targets;
};

/// A pass that visits each cell of one shape once, for any number of stores and reductions. They
/// share each block that they read.
class Sweep final : public Pass {
 public:
  /// With `stretches`, the tiling is of their padded shape, and the pass takes only reductions that
  /// have the same.
  Sweep(const Coords& shape, const Tiling& tiling, std::vector<int> group_order = {},
        std::optional<LabelStretches> stretches = {});

  void add(const StoreSpec& spec, std::int64_t cache_bytes);
  void add(FoldSpec spec, std::int64_t cache_bytes);

  void run(const Evaluation& evaluation) override;
  [[nodiscard]] std::string title() const override;
  [[nodiscard]] Workload workload() const override;

 private:
  struct Store {
    Expression expression;
    std::vector<TargetPtr> targets;
  };

  [[nodiscard]] std::vector<Target*> targets() const;
  [[nodiscard]] std::optional<Box> unpadded(const std::optional<Box>& box) const;
  /// Ranks take whole groups if there are reductions, and else whole chunks or, if those are
  /// few and may be split, cells.
  [[nodiscard]] Dealing dealing(const Peers* peers) const;
  void sample(const Evaluation& evaluation, const Store& store, std::size_t output,
              const Coords& block, MutableBytes out) const;
  void store_cell(Worker& worker, const Box& cell) const;
  void fold_group(Worker& worker, std::int64_t number);

  Coords shape_;
  Tiling tiling_;
  std::optional<LabelStretches> stretches_;
  Traversal traversal_;
  std::deque<Store> stores_;
  std::deque<Folding> foldings_;
};

}  // namespace chunkwise::internal
