#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "array/direct_writer.hpp"
#include "array/layout_choice.hpp"
#include "runtime/scheduler.hpp"

namespace chunkwise::internal {

/// Where a pass puts the values of one array.
class Target {
 public:
  struct Blocks {
    Coords chunk;
    Coords block;
    /// Whether `chunk` only suggests an order, and any other box of whole blocks would do.
    bool takes_any_order = false;

    friend bool operator==(const Blocks&, const Blocks&) = default;
  };

  virtual ~Target() = default;

  /// Called once, when planning. `grain` is the block shape of the inputs, if they have one.
  /// Gives the only boxes that the target takes, or nothing if it takes any.
  virtual std::optional<Blocks> settle(const std::optional<Coords>& grain) = 0;
  /// What it needs on each worker.
  [[nodiscard]] virtual std::int64_t worker_bytes() const { return 0; }
  [[nodiscard]] virtual std::string description() const = 0;

  virtual void open(const Evaluation& /*evaluation*/, const BlockSampler& /*sample*/) {}
  /// Where the values of `box` are to be written. `end` follows within the same frame.
  virtual Strided begin(Worker& worker, const Box& box) = 0;
  virtual void end(Worker& /*worker*/, const Box& /*box*/, const Strided& /*values*/) {}
  /// After every element has been written once.
  virtual void close() {}
};

using TargetPtr = std::shared_ptr<Target>;

TargetPtr memory_target(const Strided& memory);

/// Hands each of `blocks` to `visit`, in C order with no gaps, on whichever worker computed it.
TargetPtr visiting_target(DType dtype, const Target::Blocks& blocks,
                          std::function<void(const Box&, std::byte*)> visit);
/// The same in whichever boxes suit the inputs.
TargetPtr visiting_target(DType dtype, std::function<void(const Box&, std::byte*)> visit);

/// Opens each chunk of a writer with its first block and commits it with its last. Thread-safe.
class OpenChunks {
 public:
  explicit OpenChunks(BlockWriter& writer)
      : writer_(writer), direct_(dynamic_cast<DirectWriter*>(&writer)) {}

  /// `expected` is how many blocks of this block's chunk will be put in all; by default, all.
  void put(const Coords& block, ByteView values, Scratch& scratch,
           std::optional<std::int64_t> expected = {});

 private:
  struct Chunk {
    std::unique_ptr<ChunkWriter> writer;
    std::atomic<std::int64_t> blocks_left;
  };

  BlockWriter& writer_;
  /// The same writer, if it needs no chunks to be opened.
  DirectWriter* direct_;
  std::mutex mutex_;
  std::unordered_map<std::int64_t, Chunk> open_;
};

/// Makes a new compressed array.
class ArrayTarget final : public Target {
 public:
  using ChooseGeometry = std::function<ArrayGeometry(const std::optional<Coords>& grain)>;
  using OpenWriter =
      std::function<std::unique_ptr<BlockWriter>(const ArrayGeometry&, const BlockSampler&)>;

  ArrayTarget(std::string description, ChooseGeometry choose, OpenWriter open,
              Place place = Place::Storage)
      : description_(std::move(description)),
        choose_(std::move(choose)),
        open_(std::move(open)),
        place_(place) {}

  /// After the plan has run.
  [[nodiscard]] const BlockArrayPtr& result() const { return result_; }

  std::optional<Blocks> settle(const std::optional<Coords>& grain) override;
  [[nodiscard]] std::int64_t worker_bytes() const override;
  [[nodiscard]] std::string description() const override { return description_; }
  void open(const Evaluation& evaluation, const BlockSampler& sample) override;
  Strided begin(Worker& worker, const Box& box) override;
  void end(Worker& worker, const Box& box, const Strided& values) override;
  void close() override;

 private:
  std::string description_;
  ChooseGeometry choose_;
  OpenWriter open_;
  Place place_;
  ArrayGeometry geometry_;
  std::unique_ptr<BlockWriter> writer_;
  std::optional<OpenChunks> chunks_;
  BlockArrayPtr result_;
};

}  // namespace chunkwise::internal
