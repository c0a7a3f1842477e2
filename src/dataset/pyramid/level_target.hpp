#pragma once

#include <memory>

#include "dataset/pyramid/halving.hpp"
#include "graph/node.hpp"
#include "runtime/temporary.hpp"

namespace chunkwise::internal {

/// Stores one level of a pyramid, and makes the next from each cell while that is in the cache.
/// The next level is an intermediate result, so it can be stored in any partition of its own.
class LevelTarget final : public Target {
 public:
  /// `stored` has that `geometry`. `factors` are as for `halve`.
  LevelTarget(std::shared_ptr<ArrayTarget> stored, const ArrayGeometry& geometry,
              const Coords& factors, Summary summary, std::int64_t budget);

  /// After the plan has run.
  [[nodiscard]] NodePtr next_level() const;

  std::optional<Blocks> settle(const std::optional<Coords>& grain) override;
  [[nodiscard]] std::int64_t worker_bytes() const override;
  [[nodiscard]] std::string description() const override { return stored_->description(); }
  void open(const Evaluation& evaluation, const BlockSampler& sample) override;
  Strided begin(Worker& worker, const Box& box) override;
  void end(Worker& worker, const Box& box, const Strided& values) override;
  void close() override;

 private:
  void store_blocks(Worker& worker, const Box& cell, const Strided& values);

  std::shared_ptr<ArrayTarget> stored_;
  ArrayGeometry geometry_;
  Coords factors_;
  Summary summary_;
  /// A block, or two along each axis on which a box of `factors` would lie across blocks.
  Coords cell_;
  /// The least box of whole chunks and whole cells.
  Coords chunks_;
  TemporaryPtr next_;
};

}  // namespace chunkwise::internal
