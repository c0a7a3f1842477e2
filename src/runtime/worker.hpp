#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/reading/block_cache.hpp"

namespace chunkwise::internal {

/// What one thread keeps during one pass.
class Worker {
 public:
  /// Gives back, when it ends, the scratch memory, blocks and projections taken since it began.
  class Frame {
   public:
    explicit Frame(Worker& worker)
        : worker_(worker),
          scratch_(worker.scratch_),
          held_(worker.held_.size()),
          projections_(worker.projections_used_) {}
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame();

   private:
    Worker& worker_;
    Scratch::Frame scratch_;
    std::size_t held_;
    std::size_t projections_;
  };

  Worker(int number, Scratch& scratch, BlockCache& cache, std::function<void()> poll)
      : number_(number), scratch_(scratch), cache_(cache), poll_(std::move(poll)) {}

  /// Among the workers of the pass, from 0.
  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] Scratch& scratch() { return scratch_; }
  [[nodiscard]] BlockCache& cache() { return cache_; }

  /// Throws if the pass is to stop. Long work calls this every millisecond or so.
  void poll() { poll_(); }

  /// Valid until the next call.
  BlockReader& reader(const Source& source);

  // These are valid until the innermost frame ends.

  /// An uninitialised C-ordered box.
  Strided take(const Coords& shape, DType dtype);
  std::span<Strided> take_views(std::size_t count);
  Projection& take_projection();
  /// Keeps a block of the cache, and then releases it with that count of elements.
  void hold(BlockCache::Entry* entry, std::int64_t elements);

 private:
  int number_;
  Scratch& scratch_;
  BlockCache& cache_;
  std::function<void()> poll_;
  std::vector<std::pair<const Source*, std::unique_ptr<BlockReader>>> readers_;  // newest last
  std::vector<std::pair<BlockCache::Entry*, std::int64_t>> held_;
  std::deque<Projection> projections_;
  std::size_t projections_used_ = 0;
};

}  // namespace chunkwise::internal
