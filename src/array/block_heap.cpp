#include "array/block_heap.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

namespace chunkwise::internal {

namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kBytesBeforeSlabs = 256 * kKiB;

/// Released slabs, which spare the next array the clearing of fresh pages. It takes no lock, so
/// that it also works after a fork, and is never destroyed, so that arrays may outlive it.
std::array<std::atomic<AlignedBuffer*>, 32>& reserve() {
  static std::array<std::atomic<AlignedBuffer*>, 32> places{};
  return places;
}

AlignedBuffer allocate(std::size_t size) {
  if (size != Slab::kPooledSize) return AlignedBuffer(size);
  for (std::atomic<AlignedBuffer*>& place : reserve()) {
    if (place.load() == nullptr) continue;
    if (const std::unique_ptr<AlignedBuffer> kept{place.exchange(nullptr)}) return std::move(*kept);
  }
  return AlignedBuffer(size);
}

}  // namespace

Slab::Slab(std::size_t size) : buffer_(allocate(size)) {}

Slab::~Slab() {
  if (buffer_.size() != kPooledSize) return;
  auto* kept = new (std::nothrow) AlignedBuffer(std::move(buffer_));
  for (std::atomic<AlignedBuffer*>& place : reserve()) {
    AlignedBuffer* empty = nullptr;
    if (place.compare_exchange_strong(empty, kept)) return;
  }
  delete kept;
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
  const std::size_t bound = codec.max_encoded_size(layout);
  if (lane.allocated < kBytesBeforeSlabs || bound > Slab::kPooledSize / 3) {
    const Scratch::Frame frame(scratch);
    const MutableBytes encoded = scratch.take(bound);
    const std::size_t size = codec.encode(layout, values, encoded, scratch);
    const std::shared_ptr<const Slab> own = lane.new_slab(size);
    std::memcpy(own->bytes().data(), encoded.data(), size);
    return {own, own->bytes()};
  }
  if (lane.room.size() < bound) {
    lane.slab = lane.new_slab(Slab::kPooledSize);
    lane.room = lane.slab->bytes();
  }
  const ByteView encoded = lane.room.first(codec.encode(layout, values, lane.room, scratch));
  lane.room =
      lane.room.subspan(static_cast<std::size_t>(round_up(std::ssize(encoded), kCacheLine)));
  return {lane.slab, encoded};
}

std::int64_t BlockHeap::allocated_bytes() const {
  std::size_t bytes = 0;
  for (const Lane* lane = lanes_; lane != nullptr; lane = lane->next) bytes += lane->allocated;
  return static_cast<std::int64_t>(bytes);
}

}  // namespace chunkwise::internal
