#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "base/scratch.hpp"
#include "cluster/messages/mailbox.hpp"

namespace chunkwise::internal::inline collective {

/// Counts the memory of a rank's packets, and reuses large ones, whose fresh pages would cost as
/// much as filling them. Packets may end on any thread, and keep the pool alive.
class PacketPool : public std::enable_shared_from_this<PacketPool> {
 public:
  /// Spare memory is kept only while it and that in use stay below this.
  void set_limit(std::int64_t bytes);
  Packet take(std::size_t size);

  [[nodiscard]] std::int64_t bytes_in_use() const { return in_use_; }
  /// The most that was ever held, in use or spare.
  [[nodiscard]] std::int64_t peak_bytes() const { return peak_; }

 private:
  using Buffers = std::multimap<std::int64_t, AlignedBuffer>;

  void give_back(AlignedBuffer buffer);
  AlignedBuffer drop(Buffers::iterator at);

  std::mutex mutex_;
  /// By their sizes.
  Buffers spare_;
  std::int64_t spare_bytes_ = 0;
  std::int64_t limit_ = 0;
  std::atomic<std::int64_t> in_use_ = 0;
  std::atomic<std::int64_t> peak_ = 0;
};

}  // namespace chunkwise::internal::inline collective
