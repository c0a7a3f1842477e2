#include "format/zarr/reader.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <utility>

#include "array/block_grid.hpp"
#include "format/zarr/chunk_watch.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::size_t kMostShards = 8;
constexpr std::size_t kIndexBudget = 4 * kMiB;
constexpr std::uint64_t kReadAheadBytes = 8 * kMiB;

std::size_t index_bytes(const Chunks& chunks) {
  return chunks.entries_per_chunk() * sizeof(ShardEntry);
}

std::size_t shards_to_keep(const Chunks& chunks) {
  if (chunks.entries_per_chunk() == 1) return 0;
  return std::clamp<std::size_t>(kIndexBudget / index_bytes(chunks), 1, kMostShards);
}

/// Counts the shards that all readers hold open: together they leave most descriptors free.
class Descriptor {
 public:
  Descriptor() { ++in_use; }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { --in_use; }

  static bool scarce() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return in_use > limit.rlim_cur / 4;
  }

 private:
  static inline std::atomic<std::uint64_t> in_use = 0;
};

class ChunkReader final : public BlockReader {
 public:
  ChunkReader(const Chunks& chunks, const ChunkWatch* watch)
      : chunks_(chunks), watch_(watch), keep_(shards_to_keep(chunks)) {}

  void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
    const Coords chunk = chunks_.chunk_of(block);
    const auto found =
        std::ranges::find_if(shards_, [&](const Shard& s) { return s.chunk.position == chunk; });
    const bool opens = found == shards_.end();
    if (opens) {
      OpenChunk opened = chunks_.open(chunk, scratch);
      const ValueStamp stamp = watch_ != nullptr ? watch_->note_opened(opened) : kUnknownStamp;
      shards_.emplace_front(std::move(opened), stamp);
    } else {
      shards_.splice(shards_.begin(), shards_, found);
    }
    Shard& shard = shards_.front();
    if (std::exchange(shard.hint, hints_) != hints_) read_ahead(shard.chunk);
    chunks_.read(shard.chunk, block, out, scratch,
                 watch_ != nullptr ? watch_->part_to_read(block) : std::nullopt);
    if (watch_ != nullptr) watch_->note_read(block, shard.stamp, out, scratch);
    while (opens && !shards_.empty() && (shards_.size() > keep_ || Descriptor::scarce())) {
      shards_.pop_back();
    }
  }

  void expect(const Box& blocks) override {
    expected_ = blocks;
    ++hints_;
  }

 private:
  struct Shard {
    Shard(OpenChunk opened, ValueStamp version) : chunk(std::move(opened)), stamp(version) {}

    OpenChunk chunk;
    ValueStamp stamp;
    Descriptor descriptor;
    /// The last hint that was passed on for this shard.
    std::uint64_t hint = 0;
  };

  /// Tells the store of the expected blocks of a shard, with neighbours merged.
  void read_ahead(const OpenChunk& chunk) const {
    Box box = blocks_of_chunk(chunks_.geometry(), chunk.position);
    for (int axis = 0; axis < box.start.size(); ++axis) {
      const std::int64_t end = std::min(box.start[axis] + box.shape[axis],
                                        expected_.start[axis] + expected_.shape[axis]);
      box.start[axis] = std::max(box.start[axis], expected_.start[axis]);
      box.shape[axis] = std::max<std::int64_t>(end - box.start[axis], 0);
    }
    const std::int64_t count = product(box.shape);
    if (!chunk.value || count < 2) return;
    ShardEntry run{0, 0};
    std::uint64_t total = 0;
    for (std::int64_t i = 0; i < count && total < kReadAheadBytes; ++i) {
      const ShardEntry& entry = chunk.entries[chunks_.entry_of(position_in(box, i))];
      if (entry.absent()) continue;
      if (entry.offset != run.offset + run.size) {
        if (run.size != 0) chunk.value->expect(run.offset, run.size);
        run = {entry.offset, 0};
      }
      run.size += entry.size;
      total += entry.size;
    }
    if (run.size != 0) chunk.value->expect(run.offset, run.size);
  }

  const Chunks& chunks_;
  const ChunkWatch* watch_;
  std::size_t keep_;
  /// The most recently used first.
  std::list<Shard> shards_;
  Box expected_;
  std::uint64_t hints_ = 0;
};

}  // namespace

std::unique_ptr<BlockReader> make_chunk_reader(const Chunks& chunks, const ChunkWatch* watch) {
  return std::make_unique<ChunkReader>(chunks, watch);
}

std::int64_t chunk_reader_bytes(const Chunks& chunks) {
  const BlockLayout layout = block_layout(chunks.geometry());
  return static_cast<std::int64_t>(chunks.codec().max_encoded_size(layout) +
                                   chunks.codec().scratch_bytes(layout) +
                                   (shards_to_keep(chunks) + 2) * index_bytes(chunks));
}

}  // namespace chunkwise::internal
