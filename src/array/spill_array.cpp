#include "array/spill_array.hpp"

#include <atomic>
#include <filesystem>
#include <stdexcept>
#include <utility>
#include <vector>

#include "array/block_grid.hpp"
#include "codec/pack/pack.hpp"
#include "store/file.hpp"

namespace chunkwise::internal {

namespace {

/// The file, and where each block lies in it. A block of size 0 holds only zeros.
struct Spill {
  struct Extent {
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };

  Spill(const ArrayGeometry& array, const std::string& folder)
      : geometry(array),
        layout(block_layout(array)),
        grid(grid_shape(array.shape, array.block_shape)),
        file(File::nameless(folder)),
        extents(static_cast<std::size_t>(product(grid))) {}

  Extent& extent(const Coords& block) {
    return extents.at(static_cast<std::size_t>(ravel(block, grid)));
  }

  ArrayGeometry geometry;
  BlockLayout layout;
  Coords grid;
  CodecPtr codec = make_pack_codec();
  File file;
  std::vector<Extent> extents;
  std::atomic<std::uint64_t> size = 0;
};

class SpillReader final : public BlockReader {
 public:
  explicit SpillReader(Spill& spill) : spill_(spill) {}

  void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
    const Spill::Extent extent = spill_.extent(block);
    if (extent.size == 0) {
      fill_bytes(out, spill_.geometry.fill_value);
      return;
    }
    const Scratch::Frame frame(scratch);
    const MutableBytes encoded = scratch.take(extent.size);
    spill_.file.read(extent.offset, encoded);
    spill_.codec->decode(spill_.layout, encoded, out, scratch);
  }

 private:
  Spill& spill_;
};

class SpillArray final : public BlockArray {
 public:
  explicit SpillArray(std::shared_ptr<Spill> spill)
      : BlockArray(spill->geometry), spill_(std::move(spill)) {}

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<SpillReader>(*spill_);
  }
  [[nodiscard]] std::int64_t reader_bytes() const override {
    return static_cast<std::int64_t>(spill_->codec->max_encoded_size(spill_->layout) +
                                     spill_->codec->scratch_bytes(spill_->layout));
  }
  [[nodiscard]] std::string description() const override { return "a temporary file"; }
  [[nodiscard]] std::string codec_name() const override { return "pack"; }
  [[nodiscard]] std::int64_t stored_bytes() const override {
    return static_cast<std::int64_t>(spill_->size.load());
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& shape) const override {
    return replace(shape);
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& /*shape*/) const override {
    throw std::logic_error("a spilled array is written only once");
  }

 private:
  std::shared_ptr<Spill> spill_;
};

class SpillChunk final : public ChunkWriter {
 public:
  SpillChunk(Spill& spill, const Coords& block) : spill_(spill), place_(spill.extent(block)) {}

  void put(const Coords& /*block*/, ByteView values, Scratch& scratch) override {
    extent_ = {};
    if (holds_only(values, spill_.geometry.fill_value)) return;
    const Scratch::Frame frame(scratch);
    const MutableBytes room = scratch.take(spill_.codec->max_encoded_size(spill_.layout));
    const ByteView encoded = room.first(spill_.codec->encode(spill_.layout, values, room, scratch));
    extent_ = {spill_.size.fetch_add(encoded.size()), encoded.size()};
    spill_.file.write(extent_.offset, {&encoded, 1});
  }

  void commit(Scratch& /*scratch*/) override { place_ = extent_; }

 private:
  Spill& spill_;
  Spill::Extent& place_;
  Spill::Extent extent_;
};

class SpillWriter final : public BlockWriter {
 public:
  explicit SpillWriter(std::shared_ptr<Spill> spill) : spill_(std::move(spill)) {}

  [[nodiscard]] const ArrayGeometry& geometry() const override { return spill_->geometry; }
  [[nodiscard]] std::int64_t open_chunk_bytes() const override { return 0; }
  [[nodiscard]] std::unique_ptr<ChunkWriter> open_chunk(const Coords& chunk) override {
    return std::make_unique<SpillChunk>(*spill_, chunk);
  }
  BlockArrayPtr commit() override { return std::make_shared<SpillArray>(spill_); }

 private:
  std::shared_ptr<Spill> spill_;
};

std::string system_temporary_folder() {
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error);
  if (error) fail_io("use", "the temporary folder that TMPDIR names", error.value());
  return folder;
}

}  // namespace

std::unique_ptr<BlockWriter> create_spill(const Coords& shape, DType dtype,
                                          const Coords& block_shape, const std::string& folder) {
  const ArrayGeometry geometry{shape, dtype, block_shape, block_shape, Scalar::zero(dtype)};
  return std::make_unique<SpillWriter>(
      std::make_shared<Spill>(geometry, folder.empty() ? system_temporary_folder() : folder));
}

}  // namespace chunkwise::internal
