#include "runtime/reading/block_cache.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <limits>

#include "runtime/worker.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

// Counting costs time in proportion to both.
constexpr std::size_t kMaxCountedMaps = 512;
constexpr std::size_t kMaxCountedRuns = 32;

// What the tables hold for a block, which matters when blocks are tiny.
constexpr std::int64_t kEntryBytes = 256;

/// Tries `succeeds` until it does, or for about as long as it takes to decode a block. A thread
/// that went to sleep instead would take longer than that to wake.
template <class Succeeds>
bool succeeds_soon(Succeeds succeeds) {
  using Clock = std::chrono::steady_clock;
  if (succeeds()) return true;
  for (const auto end = Clock::now() + std::chrono::microseconds(50); Clock::now() < end;) {
    if (succeeds()) return true;
  }
  return false;
}

template <class Lock>
void lock_eagerly(Lock& lock) {
  if (!succeeds_soon([&] { return lock.try_lock(); })) lock.lock();
}

/// Counting a box goes through its runs for each of its blocks, so a block must have few.
bool has_long_runs(const IndexList& indices, std::int64_t extent, std::int64_t blocks) {
  constexpr std::int64_t kLongRun = 8;
  constexpr std::int64_t kMaxTable = 1 << 20;
  const std::int64_t length = indices.size() / std::ssize(indices.runs());
  return length >= std::max(kLongRun, extent / 4) && blocks <= kMaxTable &&
         std::ranges::all_of(indices.runs(),
                             [](const Run& run) { return std::abs(run.step) <= 1; });
}

/// How many of the indices lie in each block. Their steps are -1, 0 or 1.
std::vector<std::int64_t> counts_by_block(const IndexList& indices, std::int64_t extent,
                                          std::int64_t blocks) {
  std::vector<std::int64_t> counts(blocks);
  for (const Run& run : indices.runs()) {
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
        !(has_few_runs || has_long_runs(indices, grid.block_shape[source], grid.blocks[source]))) {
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

BlockCache::Entry* BlockCache::acquire(Worker& worker, const Input& input, std::int64_t block,
                                       bool wait) {
  const Key key{&input, block};
  std::unique_lock lock(mutex_, std::defer_lock);
  lock_eagerly(lock);
  for (auto found = entries_.find(key); found != entries_.end(); found = entries_.find(key)) {
    Entry& entry = found->second;
    if (entry.ready) {
      if (entry.users++ == 0) idle_.erase(entry.place);
      return &entry;
    }
    if (!wait) return nullptr;
    const auto one_has_ended = [this, seen = fills_.load()] { return fills_ != seen; };
    lock.unlock();
    succeeds_soon(one_has_ended);
    lock_eagerly(lock);
    if (!filled_.wait_for(lock, kStopInterval, one_has_ended)) {
      // The other worker may be waiting for a server, and only one of them looks for interrupts.
      lock.unlock();
      worker.poll();
      lock.lock();
    }
  }
  AlignedBuffer buffer = reserve(input.block_bytes());
  Entry& entry = entries_.emplace(key, Entry{key}).first->second;
  lock.unlock();

  const Coords position = unravel(block, input.grid().blocks);
  try {
    if (buffer.size() == 0) buffer = AlignedBuffer(static_cast<std::size_t>(input.block_bytes()));
    input.fill(worker, position, buffer.bytes());
  } catch (...) {
    lock.lock();
    bytes_ -= input.block_bytes() + kEntryBytes;
    entries_.erase(key);
    ++fills_;
    filled_.notify_all();
    throw;
  }
  entry.buffer = std::move(buffer);
  entry.reads_left = expected_reads(input, position);
  lock_eagerly(lock);
  entry.ready = true;
  ++fills_;
  filled_.notify_all();
  return &entry;
}

void BlockCache::release(Entry* entry, std::int64_t elements) {
  std::unique_lock lock(mutex_, std::defer_lock);
  lock_eagerly(lock);
  entry->reads_left -= elements;
  if (--entry->users > 0) return;
  if (entry->reads_left <= 0) {
    drop(*entry);
  } else {
    entry->place = idle_.insert(idle_.end(), entry);
  }
}

bool BlockCache::holds(const Key& key) {
  const std::scoped_lock lock(mutex_);
  return entries_.contains(key);
}

void BlockCache::drop(Entry& entry) {
  spare_.push_back(std::move(entry.buffer));
  entries_.erase(Key(entry.key));
}

AlignedBuffer BlockCache::reserve(std::int64_t size) {
  for (;;) {
    const auto fits = std::ranges::find(spare_.rbegin(), spare_.rend(),
                                        static_cast<std::size_t>(size), &AlignedBuffer::size);
    if (fits != spare_.rend()) {
      AlignedBuffer buffer = std::move(*fits);
      spare_.erase(std::next(fits).base());
      return buffer;
    }
    if (bytes_ + size <= limit_ || (spare_.empty() && idle_.empty())) break;
    if (spare_.empty()) {
      drop(*idle_.front());
      idle_.pop_front();
    } else {
      bytes_ -= static_cast<std::int64_t>(spare_.back().size()) + kEntryBytes;
      spare_.pop_back();
    }
  }
  bytes_ += size + kEntryBytes;
  return {};
}

}  // namespace chunkwise::internal
