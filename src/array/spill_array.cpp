#include "array/spill_array.hpp"

#include <atomic>
#include <stdexcept>
#include <utility>
#include <vector>

#include "array/block_grid.hpp"
#include "array/direct_writer.hpp"
#include "array/function_reader.hpp"
#include "codec/pack/pack.hpp"
#include "store/files/file.hpp"
#include "store/files/local_path.hpp"

namespace chunkwise::internal {

namespace {

class SpillArray final : public BlockArray {
 public:
  SpillArray(const ArrayGeometry& geometry, const std::string& folder)
      : BlockArray(geometry),
        layout_(block_layout(geometry)),
        grid_(grid_shape(shape(), block_shape())),
        file_(File::nameless(folder)),
        extents_(static_cast<std::size_t>(product(grid_))) {}

  /// Threads may put different blocks at once, until the array is first read.
  void put(const Coords& block, ByteView values, Scratch& scratch) {
    Extent& extent = extents_.at(ravel(block, grid_));
    extent = {};
    if (holds_only(values, geometry().fill_value)) return;
    const Scratch::Frame frame(scratch);
    const MutableBytes room = scratch.take(codec_->max_encoded_size(layout_));
    const ByteView encoded = room.first(codec_->encode(layout_, values, room, scratch));
    extent = {size_.fetch_add(encoded.size()), encoded.size()};
    file_.write(extent.offset, {&encoded, 1});
  }

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<FunctionReader>(std::bind_front(&SpillArray::read, this));
  }
  [[nodiscard]] std::int64_t reader_bytes() const override {
    return static_cast<std::int64_t>(codec_->max_encoded_size(layout_) +
                                     codec_->scratch_bytes(layout_));
  }
  [[nodiscard]] std::string description() const override { return "a temporary file"; }
  [[nodiscard]] std::string codec_name() const override { return "pack"; }
  [[nodiscard]] std::int64_t stored_bytes() const override {
    return static_cast<std::int64_t>(size_.load());
  }

  [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& shape) const override {
    return replace(shape);
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& /*shape*/) const override {
    throw std::logic_error("a spilled array is written only once");
  }

 private:
  /// Where a block lies in the file. One of size 0 holds only zeros.
  struct Extent {
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };

  void read(const Coords& block, MutableBytes out, Scratch& scratch) const {
    const Extent extent = extents_.at(ravel(block, grid_));
    if (extent.size == 0) return fill_bytes(out, geometry().fill_value);
    const Scratch::Frame frame(scratch);
    const MutableBytes encoded = scratch.take(extent.size);
    file_.read(extent.offset, encoded);
    codec_->decode(layout_, encoded, out, scratch);
  }

  BlockLayout layout_;
  Coords grid_;
  CodecPtr codec_ = make_pack_codec();
  File file_;
  std::vector<Extent> extents_;
  std::atomic<std::uint64_t> size_ = 0;
};

class SpillWriter final : public DirectWriter {
 public:
  SpillWriter(const ArrayGeometry& geometry, const std::string& folder)
      : DirectWriter(geometry), array_(std::make_shared<SpillArray>(geometry, folder)) {}

  BlockArrayPtr commit() override { return array_; }

 private:
  void put(const Coords& block, ByteView values, Scratch& scratch) override {
    array_->put(block, values, scratch);
  }

  std::shared_ptr<SpillArray> array_;
};

}  // namespace

std::unique_ptr<BlockWriter> create_spill(const Coords& shape, DType dtype,
                                          const Coords& block_shape, const std::string& folder) {
  const ArrayGeometry geometry{shape, dtype, block_shape, block_shape, Scalar::zero(dtype)};
  return std::make_unique<SpillWriter>(geometry, temporary_root(folder));
}

bool is_spill(const BlockArray& array) {
  return dynamic_cast<const SpillArray*>(&array) != nullptr;
}

}  // namespace chunkwise::internal
