#include "format/zarr/writer.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "array/block_grid.hpp"
#include "base/fail.hpp"
#include "store/upload_queue.hpp"

namespace chunkwise::internal {

namespace {

class Writer final : public BlockWriter {
 public:
  /// `changes` is null for staged chunks.
  Writer(Chunks chunks, std::shared_ptr<Changes> changes, Finish finish)
      : chunks_(std::move(chunks)),
        changes_(std::move(changes)),
        replacements_(changes_ ? changes_->replacements.load() : 0),
        finish_(std::move(finish)) {
    if (chunks_.location().store->is_remote()) uploads_.emplace();
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() override {
    uploads_.reset();
    count_change();
  }

  [[nodiscard]] const ArrayGeometry& geometry() const override { return chunks_.geometry(); }

  [[nodiscard]] std::int64_t open_chunk_bytes() const override {
    const ArrayGeometry& array = geometry();
    const std::int64_t blocks =
        product(blocks_of_chunk(array, Coords(array.shape.size(), 0)).shape);
    const std::int64_t encoded =
        blocks * static_cast<std::int64_t>(chunks_.codec().max_encoded_size(block_layout(array)));
    const std::size_t tables =
        chunks_.entries_per_chunk() * (sizeof(BlockEdits::value_type) + 3 * sizeof(ShardEntry));
    // An upload copies the bytes.
    return (uploads_ ? 2 : 1) * encoded + std::min<std::int64_t>(8 * encoded, Slab::kPooledSize) +
           static_cast<std::int64_t>(tables);
  }

  [[nodiscard]] std::unique_ptr<ChunkWriter> open_chunk(const Coords& chunk) override {
    return std::make_unique<Chunk>(*this, chunk);
  }

  BlockArrayPtr commit() override {
    if (uploads_) uploads_->finish();
    uploads_.reset();
    check_not_replaced();
    count_change();
    // Whatever it holds, such as a stage with the replaced array in it, goes now.
    return std::exchange(finish_, nullptr)();
  }

 private:
  class Chunk final : public ChunkWriter {
   public:
    Chunk(Writer& writer, const Coords& position)
        : writer_(writer), position_(position), edits_(writer.chunks_.entries_per_chunk()) {}

    void put(const Coords& block, ByteView values, Scratch& scratch) override {
      const Chunks& chunks = writer_.chunks_;
      edits_.at(chunks.entry_of(block)) = chunks.encode(values, *heap_, scratch);
    }

    void commit(Scratch& scratch) override {
      if (writer_.uploads_) {
        writer_.write_later(position_, std::move(edits_), heap_->allocated_bytes());
      } else {
        writer_.write(position_, edits_, scratch);
      }
      edits_.clear();
      heap_.reset();
    }

   private:
    Writer& writer_;
    Coords position_;
    std::unique_ptr<BlockHeap> heap_ = std::make_unique<BlockHeap>();
    BlockEdits edits_;
  };

  /// The edits hold `held` bytes of memory.
  void write_later(const Coords& chunk, BlockEdits edits, std::int64_t held) {
    // The upload has its own copy of the new blocks, and of those that it keeps.
    const auto kept = static_cast<std::int64_t>(block_layout(geometry()).bytes());
    std::int64_t bytes = held;
    for (const auto& edit : edits) {
      bytes += edit ? std::ssize(edit->bytes) : (changes_ ? 2 * kept : 0);
      bytes += sizeof(edit) + 3 * sizeof(ShardEntry);
    }
    uploads_->add(bytes, [this, chunk, moved = std::move(edits)] {
      Scratch scratch;
      write(chunk, moved, scratch);
    });
  }

  void write(const Coords& chunk, const BlockEdits& edits, Scratch& scratch) {
    const auto put =
        std::ranges::count_if(edits, [](const auto& edit) { return edit.has_value(); });
    if (put == 0 && (changes_ || !chunks_.metadata().encoding.index)) return;
    if (!changes_) {
      chunks_.write({chunk, nullptr, {}}, edits, scratch);
      return;
    }
    const std::scoped_lock lock(changes_->chunk_lock(chunks_.metadata().keys.key(chunk)));
    check_not_replaced();
    OpenChunk old{chunk, nullptr, {}};
    try {
      if (put < std::ssize(edits)) old = chunks_.open(chunk, scratch, true);
    } catch (const DataError&) {
      // Writing all of a damaged chunk mends it.
      if (put < product(blocks_of_chunk(geometry(), chunk).shape)) throw;
    }
    changed_ = true;
    chunks_.write(old, edits, scratch);
  }

  void check_not_replaced() const {
    if (changes_ && changes_->replacements != replacements_) {
      fail<StaleError>("{} was replaced or removed while it was being written",
                       chunks_.location().path());
    }
  }

  void count_change() {
    if (changed_.exchange(false)) ++changes_->values;
  }

  Chunks chunks_;
  std::shared_ptr<Changes> changes_;
  std::uint64_t replacements_;
  Finish finish_;
  std::atomic<bool> changed_ = false;
  /// For a remote store, until the commit.
  std::optional<UploadQueue> uploads_;
};

/// Whether a cell of a grid has elements beyond `shape` on an axis on which `wider` is longer.
bool reaches_gap(const Coords& cell, const Coords& cell_shape, const Coords& shape,
                 const Coords& wider) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (wider[axis] > shape[axis] && cell[axis] >= shape[axis] / cell_shape[axis]) return true;
  }
  return false;
}

void blank_chunk(const Chunks& chunks, const Coords& chunk, const Coords& wider, Scratch& scratch) {
  const ArrayGeometry& array = chunks.geometry();
  if (overlap(chunk, array.chunk_shape, array.shape) == Overlap::None) {
    chunks.location().store->erase(chunks.key(chunk));
    return;
  }
  const OpenChunk old = chunks.open(chunk, scratch, true);
  if (!old.value) return;
  const Scratch::Frame frame(scratch);
  const MutableBytes values = scratch.take(block_layout(array).bytes());
  const Box blocks{blocks_of_chunk(array, chunk).start, chunks.blocks_per_chunk()};
  BlockHeap heap;
  BlockEdits edits(old.entries.size());
  for (std::int64_t number = 0; number < std::ssize(edits); ++number) {
    const Coords block = position_in(blocks, number);
    const std::size_t entry = chunks.entry_of(block);
    if (old.entries[entry].absent() || !reaches_gap(block, array.block_shape, array.shape, wider)) {
      continue;
    }
    if (overlap(block, array.block_shape, array.shape) == Overlap::None) {
      edits[entry].emplace();
      continue;
    }
    chunks.read(old, block, values, scratch);
    if (blank_padding(array, block, values, scratch)) {
      edits[entry] = chunks.encode(values, heap, scratch);
    }
  }
  if (std::ranges::any_of(edits, [](const auto& edit) { return edit.has_value(); })) {
    chunks.write(old, edits, scratch);
  }
}

}  // namespace

std::unique_ptr<BlockWriter> make_staged_writer(Chunks chunks, Finish finish) {
  return std::make_unique<Writer>(std::move(chunks), nullptr, std::move(finish));
}

std::unique_ptr<BlockWriter> make_updating_writer(Chunks chunks, std::shared_ptr<Changes> changes,
                                                  Finish finish) {
  return std::make_unique<Writer>(std::move(chunks), std::move(changes), std::move(finish));
}

void blank_beyond_edge(const Chunks& chunks, const Coords& wider, Changes& changes) {
  const ArrayGeometry& array = chunks.geometry();
  std::optional<UploadQueue> uploads;
  if (chunks.location().store->is_remote()) uploads.emplace();
  Scratch scratch;
  const auto blank_now = [&chunks, &wider, &changes](const Coords& chunk, Scratch& room) {
    const std::scoped_lock lock(changes.chunk_lock(chunks.metadata().keys.key(chunk)));
    blank_chunk(chunks, chunk, wider, room);
  };
  const auto blank = [&](const Coords& chunk) {
    if (!reaches_gap(chunk, array.chunk_shape, array.shape, wider)) return;
    if (!uploads) {
      blank_now(chunk, scratch);
      return;
    }
    const bool is_erased = overlap(chunk, array.chunk_shape, array.shape) == Overlap::None;
    uploads->add(is_erased ? 0 : 3 * byte_size(array.chunk_shape, array.dtype), [blank_now, chunk] {
      Scratch own;
      blank_now(chunk, own);
    });
  };

  // One slab of chunks for each axis that differs. They do not overlap.
  std::vector<Box> slabs;
  std::int64_t count = 0;
  Box rest{Coords(wider.size(), 0), grid_shape(wider, array.chunk_shape)};
  for (int axis = 0; axis < wider.size(); ++axis) {
    if (wider[axis] <= array.shape[axis]) continue;
    Box& slab = slabs.emplace_back(rest);
    rest.shape[axis] = slab.start[axis] = array.shape[axis] / array.chunk_shape[axis];
    slab.shape[axis] -= slab.start[axis];
    count += product(slab.shape);
  }
  // Trying each key suits an append to a full array, and listing suits a huge, sparse one.
  constexpr std::int64_t kMostKeysToTry = 16384;
  if (count > kMostKeysToTry) {
    chunks.for_each_stored(blank);
  } else {
    for (const Box& slab : slabs) {
      for (std::int64_t i = 0; i < product(slab.shape); ++i) blank(position_in(slab, i));
    }
  }
  if (uploads) uploads->finish();
}

}  // namespace chunkwise::internal
