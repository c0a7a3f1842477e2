#include "format/zarr/writer.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "array/block_grid.hpp"
#include "array/patching.hpp"
#include "chunkwise/error.hpp"
#include "store/background.hpp"
#include "store/revision.hpp"
#include "store/upload_queue.hpp"

namespace chunkwise::internal {

namespace {

/// Has `change` rewrite a chunk, in turns with other threads and processes.
void revise_chunk(const Chunks& chunks, const Coords& chunk, const Turn& turn,
                  const std::function<void(Store&)>& change) {
  const std::scoped_lock lock(turn.changes().chunk_lock(chunks.metadata().keys.key(chunk)));
  // A write to a local array that has been removed would make its folders again.
  if (chunks.location().store->local_path(chunks.location().key)) turn.check();
  try {
    revise(chunks.location().store, {chunks.key(chunk)},
           [&](const StorePtr& store) { change(*store); });
  } catch (const Error&) {
    turn.check();  // That the array has been replaced says more.
    throw;
  }
}

class Writer final : public BlockWriter, public PatchingWriter {
 public:
  /// `old` is empty for a new array, and `turn` is null for staged chunks.
  Writer(Chunks chunks, std::optional<Chunks> old, std::shared_ptr<Turn> turn, Finish finish,
         std::function<void()> abandon = {})
      : chunks_(std::move(chunks)),
        old_(std::move(old)),
        turn_(std::move(turn)),
        finish_(std::move(finish)),
        abandon_(std::move(abandon)) {
    if (const Store& store = *chunks_.location().store; store.traits().has_latency)
      uploads_.emplace(store);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() override {
    uploads_.reset();
    count_change();
    if (abandon_) abandon_();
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

  void add_patch(Patch patch) override {
    const std::scoped_lock lock(mutex_);
    patches_[chunks_.chunk_of(patch.block).to_shape()].push_back(std::move(patch));
  }

  [[nodiscard]] bool keeps_padding() const override {
    return turn_ && old_ && old_->geometry().shape == geometry().shape;
  }

  BlockArrayPtr commit() override {
    if (uploads_) uploads_->finish();
    uploads_.reset();
    count_change();
    abandon_ = nullptr;
    const std::shared_ptr<Turn> ending = std::move(turn_);
    // Whatever it holds, such as a stage with the replaced array in it, goes now.
    return std::exchange(finish_, nullptr)();
  }

 private:
  class Chunk final : public ChunkWriter {
   public:
    Chunk(Writer& writer, const Coords& position)
        : writer_(writer), position_(position), edits_(writer.chunks_.entries_per_chunk()) {}

    void put(const Coords& block, ByteView values, Scratch& scratch) override {
      if (values.empty()) return;  // It has a patch.
      const Chunks& chunks = writer_.chunks_;
      edits_.at(chunks.entry_of(block)) = chunks.encode(values, *heap_, scratch);
    }

    void commit(Scratch& scratch) override {
      std::vector<Patch> patches = writer_.take_patches(position_);
      if (writer_.uploads_) {
        writer_.write_later(position_, std::move(edits_), std::move(patches),
                            heap_->allocated_bytes());
      } else {
        writer_.write(position_, edits_, patches, scratch);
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

  std::vector<Patch> take_patches(const Coords& chunk) {
    const std::scoped_lock lock(mutex_);
    auto found = patches_.extract(chunk.to_shape());
    return found ? std::move(found.mapped()) : std::vector<Patch>();
  }

  /// The edits hold `held` bytes of memory.
  void write_later(const Coords& chunk, BlockEdits edits, std::vector<Patch> patches,
                   std::int64_t held) {
    // The upload has its own copy of the new blocks, and of those that it keeps.
    const auto kept = static_cast<std::int64_t>(block_layout(geometry()).bytes());
    std::int64_t bytes = held;
    for (const auto& edit : edits) {
      bytes += edit ? std::ssize(edit->bytes) : (old_ ? 2 * kept : 0);
      bytes += sizeof(edit) + 3 * sizeof(ShardEntry);
    }
    for (const Patch& patch : patches) bytes += patch.bytes + 3 * kept;
    uploads_->add(bytes,
                  [this, chunk, whole = std::move(edits), parts = std::move(patches)]() mutable {
                    Scratch scratch;
                    write(chunk, whole, parts, scratch);
                  });
  }

  void write(const Coords& chunk, BlockEdits& edits, const std::vector<Patch>& patches,
             Scratch& scratch) {
    const auto put =
        std::ranges::count_if(edits, [](const auto& edit) { return edit.has_value(); });
    if (put == 0 && patches.empty() && (old_ || !chunks_.metadata().encoding.index)) return;
    if (!old_) {
      chunks_.write(*chunks_.location().store, {chunk, nullptr, {}}, edits, scratch);
      return;
    }
    const bool is_whole = put + std::ranges::count(patches, true, &Patch::covers_block) ==
                          product(blocks_of_chunk(geometry(), chunk).shape);
    const auto merge = [&](const Store& from, Store& to) {
      OpenChunk old{chunk, nullptr, {}};
      try {
        if (put < std::ssize(edits)) old = old_->open(from, chunk, scratch, true);
        // Written in part, a lost chunk would pass for one that holds the fill value.
        if (!old.value && !is_whole) old_->refuse_if_lost(chunk);
      } catch (const DataError&) {
        // Writing all of a damaged chunk mends it.
        if (!is_whole) throw;
      }
      BlockHeap heap;
      for (const Patch& patch : patches) {
        edits[chunks_.entry_of(patch.block)] = patched(old, patch, heap, scratch);
      }
      chunks_.write(to, old, edits, scratch, [&] {
        if (!turn_) return;
        turn_->check();
        changed_ = true;
      });
    };
    if (!turn_) {
      merge(*old_->location().store, *chunks_.location().store);
      return;
    }
    revise_chunk(chunks_, chunk, *turn_, [&](Store& store) { merge(store, store); });
  }

  EncodedBlock patched(const OpenChunk& chunk, const Patch& patch, BlockHeap& heap,
                       Scratch& scratch) const {
    check_stop();
    const ArrayGeometry& array = old_->geometry();
    const Scratch::Frame frame(scratch);
    const MutableBytes values = scratch.take(block_layout(array).bytes());
    Coords kept = keeps_padding() ? array.block_shape
                                  : cell_box(patch.block, array.block_shape, array.shape).shape;
    try {
      if (product(kept) != 0) old_->read(chunk, patch.block, values, scratch);
    } catch (const DataError&) {
      if (!patch.covers_block) throw;
      kept = Coords(kept.size(), 0);
    }
    fill_outside(values.data(), array.block_shape, kept, array.fill_value);
    patch.apply(values);
    return chunks_.encode(values, heap, scratch);
  }

  void count_change() {
    if (changed_.exchange(false)) ++turn_->changes().values;
  }

  Chunks chunks_;
  std::optional<Chunks> old_;
  std::shared_ptr<Turn> turn_;
  Finish finish_;
  std::function<void()> abandon_;
  std::atomic<bool> changed_ = false;
  std::mutex mutex_;
  /// By their chunks, until those commit.
  std::map<Shape, std::vector<Patch>> patches_;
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

void blank_chunk(const Chunks& chunks, Store& store, const Coords& chunk, const Coords& wider,
                 const Turn& turn) {
  const ArrayGeometry& array = chunks.geometry();
  if (overlap(chunk, array.chunk_shape, array.shape) == Overlap::None) {
    // On a server, one request shows that there is nothing to erase, which would take two.
    if (!store.traits().has_latency || store.open_for(chunks.key(chunk), {1})) {
      turn.check();
      store.erase(chunks.key(chunk));
    }
    return;
  }
  Scratch scratch;
  const OpenChunk old = chunks.open(store, chunk, scratch, true);
  if (!old.value) return;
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
    chunks.write(store, old, edits, scratch, [&] { turn.check(); });
  }
}

}  // namespace

std::unique_ptr<BlockWriter> make_staged_writer(Chunks chunks, Finish finish,
                                                std::optional<Chunks> old) {
  return std::make_unique<Writer>(std::move(chunks), std::move(old), nullptr, std::move(finish));
}

std::unique_ptr<BlockWriter> make_updating_writer(const Chunks& old, const Coords& shape,
                                                  std::shared_ptr<Turn> turn, Finish finish,
                                                  std::function<void()> abandon) {
  return std::make_unique<Writer>(old.resized(old.location(), shape), old, std::move(turn),
                                  std::move(finish), std::move(abandon));
}

void erase_beyond_edge(const Chunks& chunks, const Turn& turn) {
  const ArrayGeometry& array = chunks.geometry();
  UploadQueue uploads(*chunks.location().store);
  chunks.for_each_stored([&](const Coords& chunk) {
    if (overlap(chunk, array.chunk_shape, array.shape) != Overlap::None) return;
    uploads.add(0, [&chunks, &turn, chunk] {
      turn.check();
      chunks.location().store->erase(chunks.key(chunk));
    });
  });
  uploads.finish();
}

void blank_beyond_edge(const Chunks& chunks, const Coords& wider, const Turn& turn) {
  const ArrayGeometry& array = chunks.geometry();
  UploadQueue uploads(*chunks.location().store);
  const auto blank = [&](const Coords& chunk) {
    if (!reaches_gap(chunk, array.chunk_shape, array.shape, wider)) return;
    const bool is_erased = overlap(chunk, array.chunk_shape, array.shape) == Overlap::None;
    const std::int64_t bytes = is_erased ? 0 : 3 * byte_size(array.chunk_shape, array.dtype);
    uploads.add(bytes, [&chunks, &wider, &turn, chunk] {
      revise_chunk(chunks, chunk, turn,
                   [&](Store& store) { blank_chunk(chunks, store, chunk, wider, turn); });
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
  uploads.finish();
}

}  // namespace chunkwise::internal
