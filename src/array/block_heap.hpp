#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <thread>
#include <utility>

#include "codec/codec.hpp"

namespace chunkwise::internal {

/// Memory that holds encoded blocks and is released with the last of them.
class Slab {
 public:
  /// One huge page. A bounded number of released slabs of this size wait to be used again.
  static constexpr std::size_t kPooledSize = 2 * kMiB;

  explicit Slab(std::size_t size);
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  ~Slab();

  [[nodiscard]] MutableBytes bytes() const { return buffer_.bytes(); }

 private:
  AlignedBuffer buffer_;
};

/// An immutable encoded block. It has no bytes if it holds only the fill value.
struct EncodedBlock {
  std::shared_ptr<const Slab> slab;
  ByteView bytes;
};

/// Encodes blocks into memory that they then own. Threads may use it at once, and take no lock.
/// Each thread's first few blocks get memory of their own size; the rest go straight into slabs.
class BlockHeap {
 public:
  BlockHeap() = default;
  BlockHeap(const BlockHeap&) = delete;
  BlockHeap& operator=(const BlockHeap&) = delete;
  ~BlockHeap();

  EncodedBlock encode(const Codec& codec, const BlockLayout& layout, ByteView values,
                      Scratch& scratch);

  /// The size of all slabs made so far. No thread may be encoding.
  [[nodiscard]] std::int64_t allocated_bytes() const;

 private:
  struct Lane;

  Lane& own_lane();

  std::atomic<Lane*> lanes_ = nullptr;
};

}  // namespace chunkwise::internal
