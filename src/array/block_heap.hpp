#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/threads/per_thread.hpp"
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

/// Encodes blocks into memory that they then own. Threads may use it at once.
/// Each thread's first few blocks get memory of their own size; the rest go straight into slabs.
class BlockHeap {
 public:
  EncodedBlock encode(const Codec& codec, const BlockLayout& layout, ByteView values,
                      Scratch& scratch);

  /// The size of all slabs made so far. No thread may be encoding.
  [[nodiscard]] std::int64_t allocated_bytes();

 private:
  /// One thread's place in the heap.
  struct alignas(kCacheLine) Lane {
    std::shared_ptr<const Slab> slab;
    MutableBytes room;
    std::size_t allocated = 0;

    std::shared_ptr<const Slab> new_slab(std::size_t size) {
      allocated += size;
      return std::make_shared<const Slab>(size);
    }
  };

  PerThread<Lane> lanes_;
};

}  // namespace chunkwise::internal
