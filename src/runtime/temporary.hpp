#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/target.hpp"

namespace chunkwise::internal {

/// An intermediate result: the target of one pass and an input of later ones. It is plain memory
/// if the budget has room when that pass begins, and else compressed in a temporary file.
/// Ranks that share the pass each write some of it, and can all read all of it once it is closed.
class Temporary final : public Input, public Target {
 public:
  /// `small` says that it is expected to fit in memory.
  Temporary(const Coords& shape, DType dtype, const Coords& block_shape, bool small,
            std::string name)
      : Input(shape, dtype, block_shape), small_(small), name_(std::move(name)) {}

  [[nodiscard]] bool is_plain() const override { return small_; }
  [[nodiscard]] const Source* source() const override { return source_.get(); }
  [[nodiscard]] std::int64_t fill_bytes() const override { return block_bytes(); }
  [[nodiscard]] std::string description() const override;

  std::optional<Blocks> settle(const std::optional<Coords>& grain) override;
  [[nodiscard]] std::int64_t worker_bytes() const override {
    return small_ ? 0 : 3 * block_bytes();
  }
  void open(const Evaluation& evaluation, const BlockSampler& sample) override;
  Strided begin(Worker& worker, const Box& box) override;
  void end(Worker& worker, const Box& box, const Strided& values) override;
  void close() override;

  /// Copies `values` to `box`, which is one block cut to the array.
  void write(Worker& worker, const Box& box, const Strided& values);
  /// Opens a result of one block, has the leading rank `fill` it in C order, and closes it.
  /// `progress_bytes` is as `Workload::bytes`.
  void write_whole(const Evaluation& evaluation, const std::function<void(std::byte*)>& fill,
                   std::int64_t progress_bytes = 0);

 private:
  void exchange_boxes();

  bool small_;
  std::string name_;
  SourcePtr source_;
  std::unique_ptr<ArrayTarget> spill_;
  /// Set while ranks write it in plain memory, with the boxes that this one has written.
  Peers* peers_ = nullptr;
  std::mutex mutex_;
  std::vector<Box> written_;
};

using TemporaryPtr = std::shared_ptr<Temporary>;

}  // namespace chunkwise::internal
