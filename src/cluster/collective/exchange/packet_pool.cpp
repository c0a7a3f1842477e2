#include "cluster/collective/exchange/packet_pool.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/scratch.hpp"

namespace chunkwise::internal::inline collective {

namespace {

constexpr std::int64_t kMostSpare = 64 * kMiB;
constexpr std::int64_t kLeastReused = 512 * kKiB;

}  // namespace

struct PacketPool::State {
  AlignedBuffer take(std::int64_t size) {
    const std::scoped_lock lock(mutex);
    AlignedBuffer buffer;
    if (const auto fit = spare.lower_bound(size);
        fit != spare.end() && fit->first <= size + size / 4) {
      size = fit->first;
      buffer = drop(fit);
    } else {
      while (!spare.empty() && in_use + spare_bytes + size > limit) drop(spare.begin());
      buffer = AlignedBuffer(static_cast<std::size_t>(size));
    }
    in_use += size;
    peak = std::max(peak, in_use + spare_bytes);
    return buffer;
  }

  void give_back(AlignedBuffer buffer) {
    const auto size = static_cast<std::int64_t>(buffer.size());
    const std::scoped_lock lock(mutex);
    in_use -= size;
    if (size < kLeastReused || spare_bytes + size > std::min(kMostSpare, limit - in_use)) return;
    spare.emplace(size, std::move(buffer));
    spare_bytes += size;
  }

  AlignedBuffer drop(std::multimap<std::int64_t, AlignedBuffer>::iterator at) {
    spare_bytes -= at->first;
    return std::move(spare.extract(at).mapped());
  }

  std::mutex mutex;
  std::multimap<std::int64_t, AlignedBuffer> spare;
  std::int64_t spare_bytes = 0;
  std::int64_t in_use = 0;
  std::int64_t peak = 0;
  std::int64_t limit = 0;
};

PacketPool::PacketPool() : state_(std::make_shared<State>()) {}

void PacketPool::set_limit(std::int64_t bytes) {
  const std::scoped_lock lock(state_->mutex);
  state_->limit = bytes;
}

Packet PacketPool::take(std::size_t size) {
  struct Lease {
    Lease(std::shared_ptr<State> from, std::int64_t bytes)
        : state(std::move(from)), buffer(state->take(bytes)) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { state->give_back(std::move(buffer)); }

    std::shared_ptr<State> state;
    AlignedBuffer buffer;
  };
  const auto lease = std::make_shared<Lease>(state_, static_cast<std::int64_t>(size));
  return {{lease, lease->buffer.data()}, size};
}

std::int64_t PacketPool::bytes_in_use() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->in_use;
}

std::int64_t PacketPool::peak_bytes() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->peak;
}

}  // namespace chunkwise::internal::inline collective
