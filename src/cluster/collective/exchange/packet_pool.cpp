#include "cluster/collective/exchange/packet_pool.hpp"

#include <algorithm>

namespace chunkwise::internal::inline collective {

namespace {

constexpr std::int64_t kMostSpare = 64 * kMiB;
constexpr std::int64_t kLeastReused = 512 * kKiB;

}  // namespace

void PacketPool::set_limit(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  limit_ = bytes;
}

Packet PacketPool::take(std::size_t size) {
  const std::shared_ptr<AlignedBuffer> buffer(new AlignedBuffer,
                                              [pool = shared_from_this()](AlignedBuffer* used) {
                                                pool->give_back(std::move(*used));
                                                delete used;
                                              });
  const auto wanted = static_cast<std::int64_t>(size);
  const std::scoped_lock lock(mutex_);
  if (const auto fit = spare_.lower_bound(wanted);
      fit != spare_.end() && fit->first <= wanted + wanted / 4) {
    *buffer = drop(fit);
  } else {
    while (!spare_.empty() && in_use_ + spare_bytes_ + wanted > limit_) drop(spare_.begin());
    *buffer = AlignedBuffer(size);
  }
  in_use_ += static_cast<std::int64_t>(buffer->size());
  peak_ = std::max(peak_.load(), in_use_ + spare_bytes_);
  return {{buffer, buffer->data()}, size};
}

void PacketPool::give_back(AlignedBuffer buffer) {
  const auto size = static_cast<std::int64_t>(buffer.size());
  const std::scoped_lock lock(mutex_);
  in_use_ -= size;
  if (size < kLeastReused || spare_bytes_ + size > std::min(kMostSpare, limit_ - in_use_)) return;
  spare_.emplace(size, std::move(buffer));
  spare_bytes_ += size;
}

AlignedBuffer PacketPool::drop(Buffers::iterator at) {
  spare_bytes_ -= at->first;
  return std::move(spare_.extract(at).mapped());
}

}  // namespace chunkwise::internal::inline collective
