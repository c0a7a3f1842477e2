#include "runtime/worker.hpp"

#include <algorithm>

namespace chunkwise::internal {

Worker::Frame::~Frame() {
  for (auto& held = worker_.held_; held.size() > held_; held.pop_back()) {
    worker_.cache_.release(worker_, held.back().first, held.back().second);
  }
  worker_.projections_used_ = projections_;
}

BlockReader& Worker::reader(const Source& source) {
  // Readers hold files open.
  constexpr std::size_t kMaxReaders = 16;
  const auto found = std::ranges::find_if(readers_, [&](auto& r) { return r.first == &source; });
  if (found != readers_.end()) {
    std::rotate(found, found + 1, readers_.end());
  } else {
    if (readers_.size() == kMaxReaders) readers_.erase(readers_.begin());
    readers_.emplace_back(&source, source.reader());
  }
  return *readers_.back().second;
}

Strided Worker::take(const Coords& shape, DType dtype) {
  return {scratch_.take(static_cast<std::size_t>(byte_size(shape, dtype))).data(),
          dense_strides(shape, dtype.itemsize())};
}

std::span<Strided> Worker::take_views(std::size_t count) {
  const std::span<Strided> views = scratch_.take_array<Strided>(count);
  std::ranges::uninitialized_default_construct(views);
  return views;
}

Projection& Worker::take_projection() {
  if (projections_used_ == projections_.size()) projections_.emplace_back();
  return projections_[projections_used_++];
}

void Worker::hold(BlockCache::Entry* entry, std::int64_t elements) {
  held_.emplace_back(entry, elements);
}

}  // namespace chunkwise::internal
