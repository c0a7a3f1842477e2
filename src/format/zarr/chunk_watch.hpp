#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "format/zarr/chunks.hpp"
#include "index/index_map.hpp"
#include "store/value_stamp.hpp"

namespace chunkwise::internal {

/// Remembers what one evaluation has read of an array. If all that is still stored at its end, it
/// has seen the array as it is at that moment. Thread-safe.
///
/// Of a chunk that is needed whole, the stamp tells enough. Any other may be rewritten for the sake
/// of other elements, as by an append, so of those the needed values are compared. To stay cheap it
/// remembers only so much: what was read first, which had the longest time to change.
class ChunkWatch {
 public:
  /// `check_array` throws StaleError if the array has been removed, shrunk or replaced.
  ChunkWatch(std::shared_ptr<const Chunks> chunks, Region needed, std::function<void()> check_array,
             bool checks_each_chunk);

  // Readers make these calls, which may throw StaleError.

  ValueStamp note_opened(const OpenChunk& chunk);
  /// `stamp` is what `note_opened` gave for the block's chunk.
  void note_read(const Coords& block, ValueStamp stamp, MutableBytes values, Scratch& scratch);

  /// As `Watch::confirm`.
  void confirm(bool is_shared) const;

 private:
  struct SeenChunk {
    ValueStamp stamp;
    bool is_needed_whole;
    /// Whether it was also seen with another stamp.
    bool has_varied = false;
    /// Of the needed values, by the numbers of their blocks.
    std::map<std::int64_t, std::uint64_t> digests{};
  };

  [[nodiscard]] bool is_needed_whole(const Coords& chunk) const;
  /// The needed elements of a cell of a grid, from the cell's corner.
  [[nodiscard]] Region needed_in(const Coords& cell, const Coords& cell_shape) const;
  [[nodiscard]] std::uint64_t digest(const Coords& block, MutableBytes values,
                                     Scratch& scratch) const;
  void check_array_from_now();
  void confirm_chunk(std::int64_t number, const SeenChunk& seen) const;
  [[noreturn]] void fail_written(const Coords& chunk) const;

  std::shared_ptr<const Chunks> chunks_;
  Region needed_;
  std::function<void()> check_array_;
  bool checks_each_chunk_;
  bool is_remote_;
  Coords chunk_grid_;
  Coords block_grid_;

  std::mutex mutex_;
  /// By the numbers of the chunks.
  std::map<std::int64_t, SeenChunk> seen_;
  std::int64_t digests_left_;

  /// Held during a check of the array, whose number is `checks_begun_`.
  std::mutex checking_;
  std::atomic<std::uint64_t> checks_begun_ = 0;
  std::uint64_t last_passed_check_ = 0;
};

}  // namespace chunkwise::internal
