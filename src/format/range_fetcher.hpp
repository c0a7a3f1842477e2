#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "array/remote_source.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

struct ByteRange {
  std::uint64_t offset;
  std::uint64_t size;
};

/// What some blocks need from one remote file, and how they are made from it.
struct RangePlan {
  std::shared_ptr<const Value> file;
  /// For each block: ranges within the file that do not overlap each other.
  std::vector<std::vector<ByteRange>> ranges;
  /// Does as `BlockReader::read`. `file` has the block's ranges at hand, and fetches any other.
  /// Workers call it at once.
  std::function<void(const Coords& block, const Value& file, MutableBytes out, Scratch&)> decode;
  /// Set if `decode` reads nothing else. Then `file` is let go once the ranges are fetched, with
  /// whatever it holds in memory, and it may be null if there are no ranges.
  bool has_all_ranges = false;
};

/// A format whose blocks are ranges of files. Thread-safe.
class RangePlanner {
 public:
  virtual ~RangePlanner() = default;

  /// Only blocks with the same number are planned, and fetched, together.
  [[nodiscard]] virtual std::int64_t group_of(const Coords& /*block*/) const { return 0; }
  /// Runs in the background, and may read what tells where the blocks are.
  [[nodiscard]] virtual RangePlan plan(std::span<const Coords> blocks) const = 0;
};

/// Merges neighbouring ranges, and makes many requests at once.
std::unique_ptr<Fetcher> make_range_fetcher(std::shared_ptr<const RangePlanner> planner);

}  // namespace chunkwise::internal
