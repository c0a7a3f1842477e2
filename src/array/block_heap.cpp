#include "array/block_heap.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "codec/coders/strings.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::size_t kBytesBeforeSlabs = 256 * kKiB;

/// Released slabs, which spare the next array the clearing of fresh pages. A loop that replaces an
/// array needs as many as that array has, so the reserve may grow to the number in use, and shrinks
/// with it. It takes no lock, so that it also works after a fork, and is never destroyed, so that
/// arrays may outlive it.
class Reserve {
 public:
  AlignedBuffer take() {
    const std::unique_ptr<AlignedBuffer> kept = pop();
    AlignedBuffer buffer = kept ? std::move(*kept) : AlignedBuffer(Slab::kPooledSize);
    ++in_use_;
    return buffer;
  }

  void give(AlignedBuffer buffer) {
    const int wanted = std::max(--in_use_, kLeast);
    while (kept_ > wanted && pop()) {
    }
    if (kept_ >= wanted) return;
    std::unique_ptr<AlignedBuffer> kept(new (std::nothrow) AlignedBuffer(std::move(buffer)));
    for (auto* place = places_.begin(); kept && place != places_.end(); ++place) {
      AlignedBuffer* empty = nullptr;
      if (place->load() != nullptr || !place->compare_exchange_strong(empty, kept.get())) continue;
      static_cast<void>(kept.release());
      ++kept_;
    }
  }

 private:
  static constexpr int kLeast = 16;
  static constexpr int kMost = 128;

  std::unique_ptr<AlignedBuffer> pop() {
    for (std::atomic<AlignedBuffer*>& place : places_) {
      if (place.load() == nullptr) continue;
      if (std::unique_ptr<AlignedBuffer> kept{place.exchange(nullptr)}) {
        --kept_;
        return kept;
      }
    }
    return nullptr;
  }

  std::array<std::atomic<AlignedBuffer*>, kMost> places_{};
  std::atomic<int> kept_ = 0;
  std::atomic<int> in_use_ = 0;
};

constinit Reserve reserve;

}  // namespace

Slab::Slab(std::size_t size)
    : buffer_(size == kPooledSize ? reserve.take() : AlignedBuffer(size)) {}

Slab::~Slab() {
  if (buffer_.size() == kPooledSize) reserve.give(std::move(buffer_));
}

/// One thread's place in the heap.
struct BlockHeap::Lane {
  std::thread::id thread = std::this_thread::get_id();
  Lane* next = nullptr;
  // Apart from the two above, which all threads read.
  alignas(kCacheLine) std::shared_ptr<const Slab> slab;
  MutableBytes room;
  std::size_t allocated = 0;

  std::shared_ptr<const Slab> new_slab(std::size_t size) {
    allocated += size;
    return std::make_shared<const Slab>(size);
  }
};

BlockHeap::~BlockHeap() {
  for (Lane* lane = lanes_; lane != nullptr;) delete std::exchange(lane, lane->next);
}

BlockHeap::Lane& BlockHeap::own_lane() {
  const std::thread::id thread = std::this_thread::get_id();
  for (Lane* lane = lanes_; lane != nullptr; lane = lane->next) {
    if (lane->thread == thread) return *lane;
  }
  auto* lane = new Lane;
  while (!lanes_.compare_exchange_weak(lane->next, lane)) {
  }
  return *lane;
}

EncodedBlock BlockHeap::encode(const Codec& codec, const BlockLayout& layout, ByteView values,
                               Scratch& scratch) {
  Lane& lane = own_lane();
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

std::int64_t BlockHeap::allocated_bytes() const {
  std::size_t bytes = 0;
  for (const Lane* lane = lanes_; lane != nullptr; lane = lane->next) bytes += lane->allocated;
  return static_cast<std::int64_t>(bytes);
}

}  // namespace chunkwise::internal
