#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "base/bytes.hpp"

namespace chunkwise::internal {

/// Uninitialised memory that starts on a cache line; large buffers ask for huge pages.
class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  explicit AlignedBuffer(std::size_t size);

  [[nodiscard]] std::byte* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return data_ ? data_.get_deleter().size : 0; }
  [[nodiscard]] MutableBytes bytes() const { return {data(), size()}; }

 private:
  struct Release {
    std::size_t size;
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Release> data_;
};

/// One worker's temporary memory, handed out like a stack. Once warm it allocates nothing, and the
/// same addresses come back for each block, so they stay in cache.
class Scratch {
 public:
  /// Gives back, when it ends, all that was taken since it began.
  class Frame {
   public:
    explicit Frame(Scratch& scratch)
        : scratch_(scratch), page_(scratch.page_), used_(scratch.used_) {}
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame() {
      scratch_.page_ = page_;
      scratch_.used_ = used_;
    }

   private:
    Scratch& scratch_;
    std::size_t page_;
    std::size_t used_;
  };

  /// `size` uninitialised bytes that start on a cache line, valid until the innermost frame ends.
  MutableBytes take(std::size_t size);

  template <class T>
  std::span<T> take_array(std::size_t count) {
    return {reinterpret_cast<T*>(take(count * sizeof(T)).data()), count};
  }

  /// Frees all but the first few megabytes. No frame may be open.
  void trim();

 private:
  std::vector<AlignedBuffer> pages_;
  std::size_t page_ = 0;
  std::size_t used_ = 0;
};

}  // namespace chunkwise::internal
