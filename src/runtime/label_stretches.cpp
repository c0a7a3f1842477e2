#include "runtime/label_stretches.hpp"

#include <algorithm>
#include <numeric>

namespace chunkwise::internal {

std::vector<std::int64_t> label_sizes(const IndexList& numbers) {
  std::vector<std::int64_t> sizes(numbers.hull().last() + 1);
  for (const Run& run : numbers.runs()) {
    const std::int64_t length = run.step == 0 ? run.count : 1;
    for (std::int64_t i = 0; i < run.count; i += length) sizes[run.at(i)] += length;
  }
  return sizes;
}

LabelStretches::LabelStretches(const Reduce::Labels& labels, std::int64_t width, std::int64_t parts)
    : axis_(labels.axis), width_(width) {
  const std::vector<std::int64_t> sizes = label_sizes(labels.numbers);
  for (std::int64_t first = 0; first < std::ssize(sizes); first += width) {
    const auto end = sizes.begin() + std::min(first + width, std::ssize(sizes));
    const std::int64_t size = std::reduce(sizes.begin() + first, end);
    const std::int64_t length = ceil_div(size, parts);
    for (std::int64_t done = 0; done < size; done += length) {
      starts_.push_back(starts_.back() + std::min(length, size - done));
    }
    longest_ = std::max(longest_, length);
    has_whole_labels_ = has_whole_labels_ && length == size;
  }
}

Coords LabelStretches::padded(Coords shape) const {
  shape[axis_] = (std::ssize(starts_) - 1) * longest_;
  return shape;
}

std::optional<Box> LabelStretches::unpadded(Box box) const {
  const std::int64_t stretch = box.start[axis_] / longest_;
  box.start[axis_] = starts_[stretch] + box.start[axis_] % longest_;
  box.shape[axis_] = std::min(box.shape[axis_], starts_[stretch + 1] - box.start[axis_]);
  return box.shape[axis_] > 0 ? std::optional(box) : std::nullopt;
}

}  // namespace chunkwise::internal
