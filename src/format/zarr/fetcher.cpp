#include "format/zarr/fetcher.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "array/block_grid.hpp"
#include "format/zarr/chunk_watch.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

/// Beyond this, several requests at once are faster than one.
constexpr std::uint64_t kLongestRange = 2 * kMiB;
/// Fetching this much for nothing is cheaper than another request.
constexpr std::uint64_t kWidestGap = 64 * kKiB;
constexpr std::size_t kIndexBudget = 4 * kMiB;

/// A chunk that the first job to need it opens.
struct Shard {
  explicit Shard(const Coords& place) : position(place) {}

  Coords position;
  std::mutex mutex;
  std::optional<OpenChunk> opened;
  ValueStamp stamp = kUnknownStamp;
};

/// Where a job leaves a block.
struct Delivery {
  explicit Delivery(const Coords& position) : block(position) {}

  Coords block;
  ShardEntry entry;
  ValueStamp stamp = kUnknownStamp;
  Bytes encoded;
};

using Deliveries = std::vector<std::shared_ptr<Delivery>>;

/// The blocks, which lie in this order, in runs that one request each fetches.
std::vector<std::span<const std::shared_ptr<Delivery>>> merged(const Deliveries& blocks) {
  std::vector<std::span<const std::shared_ptr<Delivery>>> runs;
  for (std::size_t first = 0, end = 0; first < blocks.size(); first = end) {
    const std::uint64_t start = blocks[first]->entry.offset;
    for (std::uint64_t reach = start; end < blocks.size(); ++end) {
      const auto [offset, size] = blocks[end]->entry;
      if (end > first && (offset > reach + kWidestGap || offset + size - start > kLongestRange))
        break;
      reach = std::max(reach, offset + size);
    }
    runs.push_back(std::span(blocks).subspan(first, end - first));
  }
  return runs;
}

void fetch_run(const Value& value, std::span<const std::shared_ptr<Delivery>> run) {
  const std::uint64_t start = run.front()->entry.offset;
  std::uint64_t end = start;
  for (const auto& one : run) end = std::max(end, one->entry.offset + one->entry.size);
  Bytes bytes(end - start);
  value.read(start, bytes);
  if (run.size() == 1) {
    run.front()->encoded = std::move(bytes);
    return;
  }
  // Each gets memory of its own, which it gives back as soon as it is decoded.
  for (const auto& one : run) {
    const ByteView own = ByteView(bytes).subspan(one->entry.offset - start, one->entry.size);
    one->encoded.assign(own.begin(), own.end());
  }
}

void fetch_blocks(const Chunks& chunks, ChunkWatch* watch, Shard& shard, Deliveries blocks,
                  bool whole) {
  std::unique_lock lock(shard.mutex);
  if (!shard.opened) {
    Scratch scratch;
    OpenChunk opened = chunks.open(shard.position, scratch, whole);
    if (watch != nullptr) shard.stamp = watch->note_opened(opened);
    shard.opened = std::move(opened);
  }
  const OpenChunk& chunk = *shard.opened;
  lock.unlock();
  for (const auto& one : blocks) {
    one->entry = chunks.find(chunk, one->block);
    one->stamp = shard.stamp;
  }
  std::erase_if(blocks, [](const auto& one) { return one->entry.absent(); });
  std::ranges::sort(blocks, {}, [](const auto& one) { return one->entry.offset; });
  const auto runs = merged(blocks);
  for_each_concurrently(runs.size(), [&](std::size_t i) { fetch_run(*chunk.value, runs[i]); });
}

class ChunkFetcher final : public Fetcher {
 public:
  ChunkFetcher(std::shared_ptr<const Chunks> chunks, std::function<void()> check,
               std::shared_ptr<ChunkWatch> watch)
      : chunks_(std::move(chunks)),
        watch_(std::move(watch)),
        grid_(grid_shape(chunks_->geometry().shape, chunks_->geometry().chunk_shape)),
        checked_(errands_.start(std::move(check))) {}

  std::vector<std::unique_ptr<FetchedBlock>> fetch(std::span<const Coords> blocks) override {
    std::vector<std::vector<std::size_t>> by_chunk;
    std::unordered_map<std::int64_t, std::size_t> places;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const auto [place, is_new] =
          places.try_emplace(ravel(chunks_->chunk_of(blocks[i]), grid_), by_chunk.size());
      if (is_new) by_chunk.emplace_back();
      by_chunk[place->second].push_back(i);
    }
    std::vector<std::unique_ptr<FetchedBlock>> fetched(blocks.size());
    for (const std::vector<std::size_t>& numbers : by_chunk) {
      Deliveries deliveries;
      for (const std::size_t i : numbers)
        deliveries.push_back(std::make_shared<Delivery>(blocks[i]));
      const std::shared_future<void> done = start(deliveries);
      for (std::size_t k = 0; k < numbers.size(); ++k) {
        fetched[numbers[k]] = std::make_unique<Block>(*this, deliveries[k], done);
      }
    }
    return fetched;
  }

 private:
  class Block final : public FetchedBlock {
   public:
    Block(const ChunkFetcher& fetcher, std::shared_ptr<Delivery> delivery,
          std::shared_future<void> done)
        : chunks_(*fetcher.chunks_),
          watch_(fetcher.watch_.get()),
          delivery_(std::move(delivery)),
          steps_{fetcher.checked_, std::move(done)} {}

    void read(MutableBytes out, Scratch& scratch) override {
      for (const std::shared_future<void>& step : steps_) {
        wait_or_stop(step);
        step.get();
      }
      if (delivery_->entry.absent()) {
        fill_bytes(out, chunks_.geometry().fill_value);
      } else {
        chunks_.decode(delivery_->block, delivery_->encoded, out, scratch);
      }
      if (watch_ != nullptr) watch_->note_read(delivery_->block, delivery_->stamp, out, scratch);
    }

   private:
    const Chunks& chunks_;
    ChunkWatch* watch_;
    std::shared_ptr<Delivery> delivery_;
    std::array<std::shared_future<void>, 2> steps_;
  };

  /// For blocks of one chunk.
  std::shared_future<void> start(const Deliveries& blocks) {
    const ArrayGeometry& array = chunks_->geometry();
    const Coords chunk = chunks_->chunk_of(blocks.front()->block);
    const bool takes_all = std::ssize(blocks) == product(blocks_of_chunk(array, chunk).shape);
    // A small shard comes with its index, in one request.
    const bool whole =
        takes_all && byte_size(array.chunk_shape, array.dtype) <= 2 * std::int64_t{kLongestRange};
    const auto shard = takes_all ? std::make_shared<Shard>(chunk) : kept_shard(chunk);
    return errands_.start([chunks = chunks_, watch = watch_, shard, blocks, whole] {
      fetch_blocks(*chunks, watch.get(), *shard, blocks, whole);
    });
  }

  std::shared_ptr<Shard> kept_shard(const Coords& chunk) {
    const auto found = std::ranges::find(shards_, chunk, &Shard::position);
    if (found != shards_.end()) {
      shards_.splice(shards_.begin(), shards_, found);
      return shards_.front();
    }
    // An open shard has its index both encoded and decoded.
    const std::size_t each = 2 * chunks_->entries_per_chunk() * sizeof(ShardEntry);
    if (shards_.size() > std::min<std::size_t>(kIndexBudget / each, 128)) shards_.pop_back();
    return shards_.emplace_front(std::make_shared<Shard>(chunk));
  }

  std::shared_ptr<const Chunks> chunks_;
  std::shared_ptr<ChunkWatch> watch_;
  Coords grid_;
  Errands errands_;
  std::shared_future<void> checked_;
  /// The most recently used first.
  std::list<std::shared_ptr<Shard>> shards_;
};

}  // namespace

std::unique_ptr<Fetcher> make_chunk_fetcher(std::shared_ptr<const Chunks> chunks,
                                            std::function<void()> check,
                                            std::shared_ptr<ChunkWatch> watch) {
  return std::make_unique<ChunkFetcher>(std::move(chunks), std::move(check), std::move(watch));
}

}  // namespace chunkwise::internal
