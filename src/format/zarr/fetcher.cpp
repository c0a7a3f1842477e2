#include "format/zarr/fetcher.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <utility>

#include "array/block_grid.hpp"
#include "chunkwise/error.hpp"
#include "format/range_fetcher.hpp"
#include "format/zarr/chunk_watch.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

/// A shard up to this size comes with its index, in one request, if all of it is needed.
constexpr std::int64_t kSmallShardBytes = 4 * kMiB;
constexpr std::size_t kIndexBudget = 4 * kMiB;

/// A chunk that the first job to need it opens.
struct Shard {
  explicit Shard(const Coords& place) : position(place) {}

  Coords position;
  std::mutex mutex;
  std::optional<OpenChunk> opened;
  ValueStamp stamp = kUnknownStamp;
};

class ChunkPlanner final : public RangePlanner {
 public:
  ChunkPlanner(std::shared_ptr<const Chunks> chunks, std::function<void()> check,
               std::shared_ptr<const ChunkWatch> watch)
      : chunks_(std::move(chunks)),
        watch_(std::move(watch)),
        grid_(grid_shape(chunks_->geometry().shape, chunks_->geometry().chunk_shape)),
        checked_(errands_.start(std::move(check))) {}

  [[nodiscard]] std::int64_t group_of(const Coords& block) const override {
    return ravel(chunks_->chunk_of(block), grid_);
  }

  [[nodiscard]] RangePlan plan(std::span<const Coords> blocks) const override try {
    const std::shared_ptr<const Shard> shard = open_shard(blocks);
    const OpenChunk& chunk = *shard->opened;  // NOLINT(bugprone-unchecked-optional-access)
    RangePlan plan{{shard, chunk.value.get()}, {}, {}, true};
    std::map<std::size_t, BlockPlace> places;
    for (const Coords& block : blocks) {
      const BlockPlace& place = places[chunks_->entry_of(block)] =
          chunks_->find(chunk, block, part_to_read(block));
      std::vector<ByteRange>& ranges = plan.ranges.emplace_back();
      for (const EncodedPiece& piece : place.pieces) ranges.push_back({piece.offset, piece.size});
      if (ranges.empty() && !place.entry.absent()) {
        ranges.push_back({place.entry.offset, place.entry.size});
      }
    }
    plan.decode = [this, places = std::move(places), stamp = shard->stamp](
                      const Coords& block, const Value& file, MutableBytes out, Scratch& scratch) {
      await_check();
      chunks_->decode(block, &file, places.at(chunks_->entry_of(block)), out, scratch);
      if (watch_) watch_->note_read(block, stamp, out, scratch);
    };
    return plan;
  } catch (const Error&) {
    await_check();  // That the array has been replaced says more.
    throw;
  }

 private:
  [[nodiscard]] std::optional<Region> part_to_read(const Coords& block) const {
    return watch_ ? watch_->part_to_read(block) : std::nullopt;
  }

  void await_check() const {
    wait_or_stop(checked_);
    checked_.get();
  }

  /// The chunk of `blocks`, which all lie in one.
  std::shared_ptr<const Shard> open_shard(std::span<const Coords> blocks) const {
    const ArrayGeometry& array = chunks_->geometry();
    const Coords chunk = chunks_->chunk_of(blocks.front());
    const bool takes_all = std::ssize(blocks) == product(blocks_of_chunk(array, chunk).shape);
    const auto shard = takes_all ? std::make_shared<Shard>(chunk) : kept_shard(chunk);
    const std::scoped_lock lock(shard->mutex);
    if (shard->opened) return shard;
    Scratch scratch;
    const bool whole = takes_all && byte_size(array.chunk_shape, array.dtype) <= kSmallShardBytes;
    OpenChunk opened = part_to_read(blocks.front()) ? chunks_->open_for_pieces(chunk, scratch)
                                                    : chunks_->open(chunk, scratch, whole);
    if (watch_) shard->stamp = watch_->note_opened(opened);
    shard->opened = std::move(opened);
    return shard;
  }

  std::shared_ptr<Shard> kept_shard(const Coords& chunk) const {
    const std::scoped_lock lock(mutex_);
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
  std::shared_ptr<const ChunkWatch> watch_;
  Coords grid_;
  Errands errands_;
  std::shared_future<void> checked_;
  mutable std::mutex mutex_;
  /// The most recently used first.
  mutable std::list<std::shared_ptr<Shard>> shards_;
};

}  // namespace

std::unique_ptr<Fetcher> make_chunk_fetcher(std::shared_ptr<const Chunks> chunks,
                                            std::function<void()> check,
                                            std::shared_ptr<const ChunkWatch> watch) {
  return make_range_fetcher(
      std::make_shared<ChunkPlanner>(std::move(chunks), std::move(check), std::move(watch)));
}

}  // namespace chunkwise::internal
