#include "array/block_heap.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "base/threads/mutexes.hpp"
#include "codec/coders/strings.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::size_t kBytesBeforeSlabs = 256 * kKiB;

/// Released slabs, which spare the next array the clearing of fresh pages. A loop that replaces an
/// array needs as many as that array has, so the reserve may grow to the number in use, and shrinks
/// with it.
class Reserve {
 public:
  /// Never destroyed, so that arrays may outlive static objects.
  static Reserve& instance() {
    static auto* const reserve = new Reserve;
    return *reserve;
  }

  AlignedBuffer take() {
    AlignedBuffer buffer;
    if (const std::scoped_lock lock(mutex_); kept_ > 0) buffer = std::move(buffers_[--kept_]);
    if (buffer.size() == 0) buffer = AlignedBuffer(Slab::kPooledSize);
    ++in_use_;
    return buffer;
  }

  void give(AlignedBuffer buffer) {
    AlignedBuffer surplus;  // Unmapped only after the lock is released.
    const std::scoped_lock lock(mutex_);
    const int wanted = std::clamp(--in_use_, kLeast, kMost);
    if (kept_ > wanted) surplus = std::move(buffers_[--kept_]);
    if (kept_ < wanted) buffers_[kept_++] = std::move(buffer);
  }

 private:
  static constexpr int kLeast = 16;
  static constexpr int kMost = 128;

  BriefMutex mutex_;
  std::array<AlignedBuffer, kMost> buffers_;
  int kept_ = 0;
  std::atomic<int> in_use_ = 0;
};

}  // namespace

Slab::Slab(std::size_t size)
    : buffer_(size == kPooledSize ? Reserve::instance().take() : AlignedBuffer(size)) {}

Slab::~Slab() {
  if (buffer_.size() == kPooledSize) Reserve::instance().give(std::move(buffer_));
}

EncodedBlock BlockHeap::encode(const Codec& codec, const BlockLayout& layout, ByteView values,
                               Scratch& scratch) {
  Lane& lane = lanes_.own();
  const std::size_t bound = room_to_encode(codec, layout, values);
  if (lane.allocated < kBytesBeforeSlabs || bound > Slab::kPooledSize / 3) {
    const Scratch::Frame frame(scratch);
    const MutableBytes encoded = scratch.take(bound);
    const std::size_t size = codec.encode(layout, values, encoded, scratch);
    const std::shared_ptr<const Slab> own = lane.new_slab(size);
    std::memcpy(own->bytes().data(), encoded.data(), size);
    return {own, own->bytes()};
  }
  if (lane.room.size() < kCacheLine + bound) {
    lane.slab = lane.new_slab(Slab::kPooledSize);
    lane.room = lane.slab->bytes();
  }
  const auto body = reinterpret_cast<std::uintptr_t>(lane.room.data()) + codec.header_bytes(layout);
  lane.room = lane.room.subspan(-body % kCacheLine);
  const ByteView encoded = lane.room.first(codec.encode(layout, values, lane.room, scratch));
  lane.room = lane.room.subspan(encoded.size());
  return {lane.slab, encoded};
}

std::int64_t BlockHeap::allocated_bytes() {
  std::size_t bytes = 0;
  for (const Lane& lane : lanes_.all()) bytes += lane.allocated;
  return static_cast<std::int64_t>(bytes);
}

}  // namespace chunkwise::internal
