#pragma once

#include <atomic>
#include <condition_variable>
#include <limits>
#include <list>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runtime/reading/input.hpp"

namespace chunkwise::internal {

class ReadAhead;

/// How many of the elements that `map` selects in `box` lie in the given block of `grid`.
/// The map must not list points along axes that have several blocks.
std::int64_t elements_in_block(const IndexMap& map, const Box& box, const BlockGrid& grid,
                               const Coords& block);

/// The decoded blocks that a pass needs more than once. Since the pass announces what it will read,
/// a block is dropped after its last use and its buffer is reused while it is still in the CPU's
/// cache. Where that cannot be foreseen, the least recently used block goes when the limit is met.
///
/// Blocks are spread over shards that each have a lock, so that many workers seldom meet.
class BlockCache {
 public:
  struct Entry;

  /// Blocks in use are kept even beyond the `limit`, which is in bytes.
  BlockCache(int workers, std::int64_t limit);
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache();

  /// Before the pass: each element of `map` will be read once. The map must outlive the cache.
  void announce(const Input& input, const IndexMap& map);

  /// How many maps were announced, or 0 if the reads of `input` are not counted.
  [[nodiscard]] std::size_t counted_maps(const Input& input) const;
  /// How many elements of the block those maps have.
  [[nodiscard]] std::int64_t expected_reads(const Input& input, const Coords& block) const;

  /// Fills the block unless it is there. Null if another worker is filling it and `wait` is false.
  Entry* acquire(Worker& worker, const Input& input, std::int64_t block, bool wait);
  /// `elements` is how many of the announced reads the caller made.
  void release(const Worker& worker, Entry* entry, std::int64_t elements);

  struct Key {
    const Input* input;
    std::int64_t block;

    friend bool operator==(const Key&, const Key&) = default;
  };

  struct Hash {
    std::size_t operator()(const Key& key) const {
      return mix_hash(std::hash<const Input*>()(key.input), static_cast<std::uint64_t>(key.block));
    }
  };

  /// Whether the block is there, or is being filled.
  [[nodiscard]] bool holds(const Key& key);

  /// What fetches the pass's remote blocks. Null if it has none.
  [[nodiscard]] ReadAhead* read_ahead() const { return read_ahead_; }
  void set_read_ahead(ReadAhead* ahead) { read_ahead_ = ahead; }

  struct Entry {
    Key key;
    AlignedBuffer buffer{};
    std::int64_t reads_left = 0;
    int users = 1;
    bool ready = false;
    /// While it has no users: its place among the idle ones, and when it came there.
    std::list<Entry*>::iterator place{};
    std::int64_t idle_since = 0;
  };

 private:
  struct Announced {
    const IndexMap* map;
    /// For each axis of the input, if the map has many runs along it: its count in each block.
    std::vector<std::vector<std::int64_t>> tables;
  };

  struct Uses {
    std::vector<Announced> maps;
    bool counted = true;
  };

  struct alignas(kCacheLine) Shard {
    static constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

    void leave_idle(Entry& entry);

    std::mutex mutex;
    std::condition_variable filled;
    std::unordered_map<Key, Entry, Hash> entries;
    std::list<Entry*> idle;  // oldest first
    // Workers watch these two without the lock.
    std::atomic<std::int64_t> ended_fills = 0;
    std::atomic<std::int64_t> oldest_idle = kNever;
  };

  /// The buffers that one worker has freed, which are still in its CPU's cache. Others take them
  /// only when they have none. Its lock comes after that of a shard.
  struct alignas(kCacheLine) Spares {
    std::mutex mutex;
    std::vector<AlignedBuffer> buffers;
    std::atomic<bool> has_some = false;
  };

  Shard& shard_of(const Key& key) { return shards_[Hash()(key) % shards_.size()]; }
  /// A buffer of that size, for which room has been made.
  AlignedBuffer reserve(const Worker& worker, std::int64_t size);
  /// Empty if there is no spare buffer of that size, or without a size, none at all.
  AlignedBuffer take_spare(const Worker& worker, std::optional<std::size_t> size);
  /// False if no block is idle.
  bool drop_oldest(const Worker& worker);
  /// Needs the shard's lock.
  void drop(const Worker& worker, Shard& shard, Entry& entry);

  std::unordered_map<const Input*, Uses> uses_;
  std::int64_t limit_;
  ReadAhead* read_ahead_ = nullptr;
  std::vector<Shard> shards_;
  std::vector<Spares> spares_;
  alignas(kCacheLine) std::atomic<std::int64_t> bytes_ = 0;
};

}  // namespace chunkwise::internal
