#include "array/memory_array.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "array/block_grid.hpp"
#include "array/block_table.hpp"
#include "array/direct_writer.hpp"

namespace chunkwise::internal {

namespace {

/// What a version has beside its geometry. A block's padding always holds the fill value.
struct Contents {
  CodecPtr codec;
  std::string codec_name;
  BlockTable table{};
  /// At least the memory that the table's blocks keep alive.
  std::int64_t held_bound = 0;
};

class MemoryArray final : public BlockArray {
 public:
  MemoryArray(const ArrayGeometry& geometry, Contents contents)
      : BlockArray(geometry), contents_(std::move(contents)) {}

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<Reader>(*this);
  }
  [[nodiscard]] std::int64_t reader_bytes() const override {
    return static_cast<std::int64_t>(contents_.codec->scratch_bytes(block_layout(geometry())));
  }
  [[nodiscard]] std::string description() const override { return "compressed memory"; }
  [[nodiscard]] std::string codec_name() const override { return contents_.codec_name; }
  [[nodiscard]] std::int64_t stored_bytes() const override { return contents_.table.bytes(); }
  [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& shape) const override;
  [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& shape) const override;

 private:
  class Reader final : public BlockReader {
   public:
    explicit Reader(const MemoryArray& array)
        : array_(array),
          layout_(block_layout(array.geometry())),
          grid_(grid_shape(array.shape(), array.block_shape())) {}

    void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
      const std::int64_t number = ravel(block, grid_);
      const ByteView encoded = array_.contents_.table.find(number);
      if (encoded.empty()) {
        fill_bytes(out, array_.geometry().fill_value);
      } else {
        array_.contents_.codec->decode(layout_, encoded, out, scratch);
      }
      prefetch(2 * number - std::exchange(previous_, number));
    }

   private:
    /// Decoding starts with headers at both ends. Those of the likely next block load meanwhile.
    void prefetch(std::int64_t number) const {
      constexpr std::size_t kBytes = 1536;
      if (number < 0 || number >= blocks_) return;
      const ByteView encoded = array_.contents_.table.find(number);
      for (std::size_t i = 0; i < std::min(kBytes, encoded.size()); i += kCacheLine) {
        __builtin_prefetch(&encoded[i], 0, 2);
        __builtin_prefetch(&encoded[encoded.size() - 1 - i], 0, 2);
      }
    }

    const MemoryArray& array_;
    BlockLayout layout_;
    Coords grid_;
    std::int64_t blocks_ = product(grid_);
    std::int64_t previous_ = 0;
  };

  Contents contents_;
};

/// Changes a copy of the table, which nobody reads before the commit.
class MemoryWriter final : public DirectWriter {
 public:
  MemoryWriter(const ArrayGeometry& geometry, Contents contents)
      : DirectWriter(geometry),
        layout_(block_layout(geometry)),
        grid_(grid_shape(geometry.shape, geometry.block_shape)),
        original_(contents.table),
        contents_(std::move(contents)) {}

  /// Moves the blocks of an array of `old_shape` to their new numbers, and cuts them to the edge.
  void adopt_from(const Coords& old_shape) {
    const Coords old_grid = grid_shape(old_shape, geometry().block_shape);
    const bool same_numbers =
        grid_.empty() || std::equal(grid_.begin() + 1, grid_.end(), old_grid.begin() + 1);
    const bool shrinks = exceeds(old_shape, geometry().shape);
    if (same_numbers && !shrinks) return;
    Scratch scratch;
    contents_.table = {};
    original_.for_each([&](std::int64_t number, const EncodedBlock& encoded) {
      const Coords block = unravel(number, old_grid);
      const Overlap inside = overlap(block, geometry().block_shape, geometry().shape);
      if (inside == Overlap::None) return;
      const bool cut = shrinks && inside == Overlap::Part;
      contents_.table.set(ravel(block, grid_), cut ? trimmed(block, encoded, scratch) : encoded);
    });
  }

  /// Sets all elements of a new array. Blocks that the edge cuts alike share their bytes.
  void fill(const Scalar& value) {
    const ArrayGeometry& all = geometry();
    Scratch scratch;
    const MutableBytes values = scratch.take(layout_.bytes());
    fill_bytes(values, value);
    if (holds_only(values, all.fill_value)) return;
    std::map<Shape, EncodedBlock> by_shape;
    for (std::int64_t number = 0; number < product(grid_); ++number) {
      const Coords valid = cell_box(unravel(number, grid_), all.block_shape, all.shape).shape;
      const auto [entry, is_new] = by_shape.try_emplace(valid.to_shape());
      if (is_new) {
        fill_bytes(values, value);
        fill_outside(values.data(), all.block_shape, valid, all.fill_value);
        entry->second = encode(values, scratch);
      }
      contents_.table.set(number, entry->second);
    }
  }

  BlockArrayPtr commit() override {
    for (Batch& batch : batches_.all()) enter(batch);
    const std::int64_t allocated = heap_.allocated_bytes();
    // In a large new array, the unused ends of the threads' last slabs are not worth a copy.
    const bool large_and_new = contents_.held_bound == 0 && contents_.table.bytes() > 4 * kMiB;
    contents_.held_bound += allocated;
    if (!large_and_new) reclaim_memory();
    return std::make_shared<MemoryArray>(geometry(), contents_);
  }

 private:
  void put(const Coords& block, ByteView values, Scratch& scratch) override {
    constexpr std::size_t kBatch = 64;
    Batch& batch = batches_.own();
    batch.emplace_back(ravel(block, grid_), encode(values, scratch));
    if (batch.size() == kBatch) enter(batch);
  }

  /// A thread's blocks enter the table together, so that it seldom takes the lock.
  using Batch = std::vector<std::pair<std::int64_t, EncodedBlock>>;

  void enter(Batch& batch) {
    const std::scoped_lock lock(mutex_);
    for (auto& [number, encoded] : batch) contents_.table.set(number, std::move(encoded));
    batch.clear();
  }

  EncodedBlock encode(ByteView values, Scratch& scratch) {
    if (holds_only(values, geometry().fill_value)) return {};
    return heap_.encode(*contents_.codec, layout_, values, scratch);
  }

  EncodedBlock trimmed(const Coords& block, const EncodedBlock& encoded, Scratch& scratch) {
    const Scratch::Frame frame(scratch);
    const MutableBytes values = scratch.take(layout_.bytes());
    contents_.codec->decode(layout_, encoded.bytes, values, scratch);
    return blank_padding(geometry(), block, values, scratch) ? encode(values, scratch) : encoded;
  }

  /// One live block keeps its whole slab alive. Between two walks of the table, writes add up to
  /// half of its bytes, so the cost for each write is constant.
  void reclaim_memory() {
    const std::int64_t live = contents_.table.bytes();
    if (contents_.held_bound <= 2 * live + 64 * kKiB) return;
    contents_.held_bound = contents_.table.held_bytes();
    if (contents_.held_bound <= live + live / 2) return;
    contents_.table = contents_.table.compacted();
    contents_.held_bound = live;
  }

  BlockLayout layout_;
  Coords grid_;
  BlockTable original_;
  BlockHeap heap_;
  PerThread<Batch> batches_;
  std::mutex mutex_;
  Contents contents_;
};

std::unique_ptr<BlockWriter> MemoryArray::update(const Coords& shape) const {
  auto writer = std::make_unique<MemoryWriter>(with_shape(geometry(), shape), contents_);
  writer->adopt_from(geometry().shape);
  return writer;
}

std::unique_ptr<BlockWriter> MemoryArray::replace(const Coords& shape) const {
  return std::make_unique<MemoryWriter>(with_shape(geometry(), shape),
                                        Contents{contents_.codec, contents_.codec_name});
}

}  // namespace

std::unique_ptr<BlockWriter> create_in_memory(const ArrayGeometry& geometry,
                                              const CodecChoice& codec) {
  return std::make_unique<MemoryWriter>(geometry, Contents{codec.codec, codec.name});
}

BlockArrayPtr filled_in_memory(const ArrayGeometry& geometry, const CodecChoice& codec,
                               const Scalar& value) {
  MemoryWriter writer(geometry, Contents{codec.codec, codec.name});
  writer.fill(value);
  return writer.commit();
}

bool is_in_memory(const BlockArray& array) {
  return dynamic_cast<const MemoryArray*>(&array) != nullptr;
}

}  // namespace chunkwise::internal
