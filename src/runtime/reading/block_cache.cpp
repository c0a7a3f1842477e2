#include "runtime/reading/block_cache.hpp"

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "runtime/worker.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

using Clock = std::chrono::steady_clock;

// Counting costs time in proportion to both.
constexpr std::size_t kMaxCountedMaps = 512;
constexpr std::size_t kMaxCountedRuns = 32;
constexpr std::int64_t kMaxTable = 1 << 20;

// A prime, so that the blocks of a row or a column spread over all of them.
constexpr std::size_t kShards = 127;

// What the tables hold for a block, which matters when blocks are tiny.
constexpr std::int64_t kEntryBytes = 256;

/// Tries `succeeds` until it does, or for about as long as it takes to decode a block. A thread
/// that went to sleep instead would take longer than that to wake.
template <class Succeeds>
bool succeeds_soon(Succeeds succeeds) {
  if (succeeds()) return true;
  for (const auto end = Clock::now() + std::chrono::microseconds(50); Clock::now() < end;) {
    if (succeeds()) return true;
  }
  return false;
}

std::unique_lock<std::mutex> lock_eagerly(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  if (!succeeds_soon([&] { return lock.try_lock(); })) lock.lock();
  return lock;
}

/// Counting a box goes through its runs for each of its blocks, so a block must have few.
bool has_long_runs(const IndexList& indices, std::int64_t extent, std::int64_t blocks) {
  constexpr std::int64_t kLongRun = 8;
  const std::int64_t length = indices.size() / std::ssize(indices.runs());
  return length >= std::max(kLongRun, extent / 4) && blocks <= kMaxTable &&
         std::ranges::all_of(indices.runs(),
                             [](const Run& run) { return std::abs(run.step) <= 1; });
}

/// Large blocks of one slice each are few in any box, in whatever order they come.
bool has_large_slices(const BlockGrid& grid, int source) {
  constexpr std::int64_t kLargeSlice = 8192;
  return grid.block_shape[source] == 1 && product(grid.block_shape) >= kLargeSlice &&
         grid.blocks[source] <= kMaxTable;
}

/// How many of the indices lie in each block.
std::vector<std::int64_t> counts_by_block(const IndexList& indices, std::int64_t extent,
                                          std::int64_t blocks) {
  std::vector<std::int64_t> counts(blocks);
  for (const Run& run : indices.runs()) {
    if (std::abs(run.step) > 1) {
      for (std::int64_t i = 0; i < run.count; ++i) ++counts[run.at(i) / extent];
      continue;
    }
    const auto [first, last] = std::minmax({run.start, run.last()});
    for (std::int64_t block = first / extent; block <= last / extent; ++block) {
      counts[block] += run.count_between(block * extent, (block + 1) * extent);
    }
  }
  return counts;
}

/// An axis that lies within one block has no say in which block an element is in.
bool can_count(const IndexMap& map, const BlockGrid& grid) {
  std::vector<bool> is_followed(map.shape.size());
  for (int source = 0; source < grid.blocks.size(); ++source) {
    const auto& [follows, indices] = map.axes[source];
    if (follows == AxisMap::kFixed || grid.blocks[source] == 1) continue;
    const bool has_few_runs = indices.runs().size() <= kMaxCountedRuns;
    if (is_followed[follows] ||
        !(has_few_runs || has_large_slices(grid, source) ||
          has_long_runs(indices, grid.block_shape[source], grid.blocks[source]))) {
      return false;
    }
    is_followed[follows] = true;
  }
  return true;
}

/// Where an axis has one of the `tables`, the box is whole along it.
std::int64_t count_in_block(const IndexMap& map, const Box& box, const BlockGrid& grid,
                            const Coords& block,
                            std::span<const std::vector<std::int64_t>> tables) {
  Coords counts = box.shape;
  for (int source = 0; source < block.size(); ++source) {
    if (grid.blocks[source] == 1) continue;
    const auto& [follows, indices] = map.axes[source];
    const bool fixed = follows == AxisMap::kFixed;
    const std::int64_t begin = block[source] * grid.block_shape[source];
    std::int64_t count = 0;
    if (!tables.empty() && !tables[source].empty()) {
      count = tables[source][block[source]];
    } else {
      indices.for_each_run(fixed ? 0 : box.start[follows], fixed ? 1 : box.shape[follows],
                           [&](const Run& run) {
                             count += run.count_between(begin, begin + grid.block_shape[source]);
                           });
    }
    if (count == 0) return 0;
    if (!fixed) counts[follows] = count;
  }
  return product(counts);
}

}  // namespace

std::int64_t elements_in_block(const IndexMap& map, const Box& box, const BlockGrid& grid,
                               const Coords& block) {
  return count_in_block(map, box, grid, block, {});
}

BlockCache::BlockCache(int workers, std::int64_t limit)
    : limit_(limit), shards_(workers == 1 ? 1 : kShards), spares_(workers) {}

BlockCache::~BlockCache() {
  // malloc would keep small blocks' memory, on top of which the next pass may take large ones.
  if (bytes_ < std::max(limit_ / 2, 16 * kMiB)) return;
  shards_.clear();
  spares_.clear();
  malloc_trim(0);
}

void BlockCache::announce(const Input& input, const IndexMap& map) {
  Uses& uses = uses_[&input];
  uses.counted = uses.counted && uses.maps.size() < kMaxCountedMaps && can_count(map, input.grid());
  if (!uses.counted) return;
  Announced& added = uses.maps.emplace_back(Announced{&map, {}});
  const BlockGrid& grid = input.grid();
  for (int source = 0; source < grid.blocks.size(); ++source) {
    const IndexList& indices = map.axes[source].indices;
    const bool needs_table = grid.blocks[source] > 1 && indices.runs().size() > kMaxCountedRuns;
    added.tables.push_back(
        needs_table ? counts_by_block(indices, grid.block_shape[source], grid.blocks[source])
                    : std::vector<std::int64_t>());
  }
}

std::size_t BlockCache::counted_maps(const Input& input) const {
  const auto found = uses_.find(&input);
  return found != uses_.end() && found->second.counted ? found->second.maps.size() : 0;
}

std::int64_t BlockCache::expected_reads(const Input& input, const Coords& block) const {
  if (counted_maps(input) == 0) return std::numeric_limits<std::int64_t>::max();
  std::int64_t reads = 0;
  for (const auto& [map, tables] : uses_.at(&input).maps) {
    reads += count_in_block(*map, {Coords(map->shape.size(), 0), map->shape}, input.grid(), block,
                            tables);
  }
  return reads;
}

void BlockCache::Shard::leave_idle(Entry& entry) {
  idle.erase(entry.place);
  oldest_idle.store(idle.empty() ? kNever : idle.front()->idle_since, std::memory_order_relaxed);
}

BlockCache::Entry* BlockCache::acquire(Worker& worker, const Input& input, std::int64_t block,
                                       bool wait) {
  const Key key{&input, block};
  Shard& shard = shard_of(key);
  std::unique_lock lock = lock_eagerly(shard.mutex);
  for (auto found = shard.entries.find(key); found != shard.entries.end();
       found = shard.entries.find(key)) {
    Entry& entry = found->second;
    if (entry.ready) {
      if (entry.users++ == 0) shard.leave_idle(entry);
      return &entry;
    }
    if (!wait) return nullptr;
    const auto one_has_ended = [&, seen = shard.ended_fills.load()] {
      return shard.ended_fills != seen;
    };
    lock.unlock();
    succeeds_soon(one_has_ended);
    lock = lock_eagerly(shard.mutex);
    if (!shard.filled.wait_for(lock, kStopInterval, one_has_ended)) {
      // The other worker may be waiting for a server, and only one of them looks for interrupts.
      lock.unlock();
      worker.poll();
      lock.lock();
    }
  }
  Entry& entry = shard.entries.emplace(key, Entry{key}).first->second;
  lock.unlock();

  const auto end_fill = [&](bool has_succeeded) {
    lock = lock_eagerly(shard.mutex);
    entry.ready = has_succeeded;
    if (!has_succeeded) drop(worker, shard, entry);
    ++shard.ended_fills;
    shard.filled.notify_all();
  };
  try {
    const Coords position = unravel(block, input.grid().blocks);
    entry.buffer = reserve(worker, input.block_bytes());
    input.fill(worker, position, entry.buffer.bytes());
    entry.reads_left = expected_reads(input, position);
  } catch (...) {
    end_fill(false);
    throw;
  }
  end_fill(true);
  return &entry;
}

void BlockCache::release(const Worker& worker, Entry* entry, std::int64_t elements) {
  Shard& shard = shard_of(entry->key);
  const std::unique_lock lock = lock_eagerly(shard.mutex);
  entry->reads_left -= elements;
  if (--entry->users > 0) return;
  if (entry->reads_left <= 0) return drop(worker, shard, *entry);
  entry->idle_since = Clock::now().time_since_epoch().count();
  if (shard.idle.empty()) shard.oldest_idle.store(entry->idle_since, std::memory_order_relaxed);
  entry->place = shard.idle.insert(shard.idle.end(), entry);
}

bool BlockCache::holds(const Key& key) {
  Shard& shard = shard_of(key);
  const std::scoped_lock lock(shard.mutex);
  return shard.entries.contains(key);
}

void BlockCache::drop(const Worker& worker, Shard& shard, Entry& entry) {
  if (entry.buffer.size() != 0) {
    Spares& own = spares_[worker.number()];
    const std::unique_lock lock = lock_eagerly(own.mutex);
    own.buffers.push_back(std::move(entry.buffer));
    own.has_some = true;
  }
  shard.entries.erase(Key(entry.key));
}

bool BlockCache::drop_oldest(const Worker& worker) {
  for (;;) {
    Shard* oldest = nullptr;
    std::int64_t since = Shard::kNever;
    for (Shard& shard : shards_) {
      const std::int64_t own = shard.oldest_idle.load(std::memory_order_relaxed);
      if (own < since) std::tie(oldest, since) = std::pair(&shard, own);
    }
    if (oldest == nullptr) return false;
    const std::unique_lock lock = lock_eagerly(oldest->mutex);
    if (oldest->idle.empty()) continue;
    Entry& entry = *oldest->idle.front();
    oldest->leave_idle(entry);
    drop(worker, *oldest, entry);
    return true;
  }
}

AlignedBuffer BlockCache::take_spare(const Worker& worker, std::optional<std::size_t> size) {
  for (std::size_t i = 0; i < spares_.size(); ++i) {
    auto& [mutex, buffers, has_some] = spares_[(worker.number() + i) % spares_.size()];
    if (!has_some) continue;
    const std::unique_lock lock = lock_eagerly(mutex);
    const auto fits = std::ranges::find_if(buffers.rbegin(), buffers.rend(), [&](const auto& one) {
      return !size || one.size() == *size;
    });
    if (fits == buffers.rend()) continue;
    AlignedBuffer buffer = std::move(*fits);
    buffers.erase(std::next(fits).base());
    has_some = !buffers.empty();
    return buffer;
  }
  return {};
}

AlignedBuffer BlockCache::reserve(const Worker& worker, std::int64_t size) {
  for (;;) {
    if (AlignedBuffer spare = take_spare(worker, size); spare.size() != 0) return spare;
    if (std::int64_t bytes = bytes_; bytes + size <= limit_) {
      if (bytes_.compare_exchange_weak(bytes, bytes + size + kEntryBytes)) break;
    } else if (const std::size_t freed = take_spare(worker, {}).size(); freed != 0) {
      bytes_ -= static_cast<std::int64_t>(freed) + kEntryBytes;
    } else if (!drop_oldest(worker)) {
      bytes_ += size + kEntryBytes;
      break;
    }
  }
  return AlignedBuffer(static_cast<std::size_t>(size));
}

}  // namespace chunkwise::internal
