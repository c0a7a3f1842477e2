#pragma once

#include <memory>

#include "array/block_array.hpp"

namespace chunkwise::internal {

/// A writer that sends each block on at once, so that a chunk has nothing to commit. It suits
/// arrays that nobody sees before the writer commits, and that are given up whole after a failure.
class DirectWriter : public BlockWriter {
 public:
  explicit DirectWriter(const ArrayGeometry& geometry) : geometry_(geometry) {}

  [[nodiscard]] const ArrayGeometry& geometry() const final { return geometry_; }
  [[nodiscard]] std::int64_t open_chunk_bytes() const override { return 0; }
  [[nodiscard]] std::unique_ptr<ChunkWriter> open_chunk(const Coords& /*chunk*/) final {
    return std::make_unique<Chunk>(*this);
  }

  /// Does as `ChunkWriter::put`, with no chunk to open.
  virtual void put(const Coords& block, ByteView values, Scratch& scratch) = 0;

 private:
  struct Chunk final : ChunkWriter {
    explicit Chunk(DirectWriter& owner) : writer(owner) {}

    void put(const Coords& block, ByteView values, Scratch& scratch) override {
      writer.put(block, values, scratch);
    }
    void commit(Scratch& /*scratch*/) override {}

    DirectWriter& writer;
  };

  ArrayGeometry geometry_;
};

}  // namespace chunkwise::internal
