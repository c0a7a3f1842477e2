#pragma once

#include <cstdint>
#include <memory>

#include "cluster/messages/mailbox.hpp"

namespace chunkwise::internal::inline collective {

/// Counts the memory of a rank's packets, and reuses large ones, whose fresh pages would cost as
/// much as filling them. Packets may end on any thread, and after the pool.
class PacketPool {
 public:
  PacketPool();

  /// Spare memory is kept only while it and that in use stay below this.
  void set_limit(std::int64_t bytes);
  Packet take(std::size_t size);

  [[nodiscard]] std::int64_t bytes_in_use() const;
  /// The most that was ever held, in use or spare.
  [[nodiscard]] std::int64_t peak_bytes() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace chunkwise::internal::inline collective
