#include "base/scratch.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <new>

#include "base/coords.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::size_t kHugePage = 2 * kMiB;
constexpr std::size_t kSmallPage = 4 * kKiB;
// Mapped directly from this size on, since malloc may keep what it is given back.
constexpr std::size_t kMappedSize = 512 * kKiB;

std::byte* map_memory(std::size_t size) {
  const std::size_t length = round_up(size, kSmallPage);
  const std::size_t slack = size >= kHugePage ? kHugePage : 0;
  void* mapping =
      mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  auto* first = static_cast<std::byte*>(mapping);
  if (slack == 0) return first;
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  const std::size_t head = round_up(address, kHugePage) - address;
  if (head != 0) munmap(first, head);
  munmap(first + head + length, slack - head);
  madvise(first + head, length, MADV_HUGEPAGE);
  return first + head;
}

std::byte* allocate(std::size_t size) {
  if (size >= kMappedSize) return map_memory(size);
  return static_cast<std::byte*>(operator new(size, std::align_val_t{kCacheLine}));
}

}  // namespace

AlignedBuffer::AlignedBuffer(std::size_t size) : data_(allocate(size), Release{size}) {}

void AlignedBuffer::Release::operator()(std::byte* data) const {
  if (size >= kMappedSize) {
    munmap(data, size);
  } else {
    operator delete(data, std::align_val_t{kCacheLine});
  }
}

MutableBytes Scratch::take(std::size_t size) {
  // The extra line keeps equal-sized buffers from falling into the same cache sets.
  const std::size_t padded = round_up(size, kCacheLine) + kCacheLine;
  if (used_ != 0 && used_ + padded > pages_[page_].size()) {
    ++page_;
    used_ = 0;
  }
  if (page_ == pages_.size()) pages_.emplace_back();
  if (pages_[page_].size() < padded) {
    pages_[page_] = {};
    pages_[page_] = AlignedBuffer(std::max(padded, kHugePage));
  }
  const MutableBytes bytes = pages_[page_].bytes().subspan(used_, size);
  used_ += padded;
  return bytes;
}

void Scratch::trim() {
  const bool keep_first = !pages_.empty() && pages_.front().size() == kHugePage;
  pages_.resize(keep_first ? 1 : 0);
}

}  // namespace chunkwise::internal
