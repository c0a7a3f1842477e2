#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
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
class BlockCache {
 public:
  struct Entry;

  /// Before the pass: each element of `map` will be read once. The map must outlive the cache.
  void announce(const Input& input, const IndexMap& map);
  /// Blocks in use are kept even beyond the limit.
  void set_limit(std::int64_t bytes) { limit_ = bytes; }

  /// How many maps were announced, or 0 if the reads of `input` are not counted.
  [[nodiscard]] std::size_t counted_maps(const Input& input) const;
  /// How many elements of the block those maps have.
  [[nodiscard]] std::int64_t expected_reads(const Input& input, const Coords& block) const;

  /// Fills the block unless it is there. Null if another worker is filling it and `wait` is false.
  Entry* acquire(Worker& worker, const Input& input, std::int64_t block, bool wait);
  /// `elements` is how many of the announced reads the caller made.
  void release(Entry* entry, std::int64_t elements);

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
    std::list<Entry*>::iterator place{};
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

  /// A spare buffer of that size, or an empty one after room has been made.
  AlignedBuffer reserve(std::int64_t size);
  void drop(Entry& entry);

  std::unordered_map<const Input*, Uses> uses_;
  std::int64_t limit_ = 0;
  ReadAhead* read_ahead_ = nullptr;

  std::mutex mutex_;
  std::condition_variable filled_;
  /// How many fills have ended, which a worker can watch without the lock.
  std::atomic<std::int64_t> fills_ = 0;
  std::unordered_map<Key, Entry, Hash> entries_;
  std::list<Entry*> idle_;  // oldest first
  std::vector<AlignedBuffer> spare_;
  std::int64_t bytes_ = 0;
};

}  // namespace chunkwise::internal
