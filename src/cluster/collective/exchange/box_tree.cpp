#include "cluster/collective/exchange/box_tree.hpp"

#include <algorithm>
#include <span>

namespace chunkwise::internal::inline collective {

void BoxTree::add(const Box& box) {
  for (int axis = 0; axis < rank_; ++axis) {
    boxes_.insert(boxes_.end(), {box.start[axis], box.start[axis] + box.shape[axis]});
  }
  if (product(box.shape) != 0) order_.push_back(count_);
  ++count_;
}

Box BoxTree::box(std::size_t number) const {
  Box box;
  for (int axis = 0; axis < rank_; ++axis) {
    box.start.push_back(boxes_[at(number, axis)]);
    box.shape.push_back(boxes_[at(number, axis) + 1] - box.start.back());
  }
  return box;
}

void BoxTree::build() {
  hulls_.resize(at(order_.size(), 0));
  if (rank_ > 0) build(0, order_.size());
}

void BoxTree::build(std::size_t first, std::size_t end) {  // NOLINT(misc-no-recursion)
  if (first == end) return;
  const std::size_t middle = (first + end) / 2;
  const auto numbers = std::span(order_).subspan(first, end - first);
  int split_axis = 0;
  double most_layers = 0;
  for (int axis = 0; axis < rank_; ++axis) {
    std::int64_t least = INT64_MAX;
    std::int64_t most = 0;
    double widths = 0;
    for (const std::size_t number : numbers) {
      least = std::min(least, boxes_[at(number, axis)]);
      most = std::max(most, boxes_[at(number, axis) + 1]);
      widths += static_cast<double>(boxes_[at(number, axis) + 1] - boxes_[at(number, axis)]);
    }
    hulls_[at(middle, axis)] = least;
    hulls_[at(middle, axis) + 1] = most;
    // Not the longest axis, which every box may span, but that with most boxes in a row.
    if (const double layers = static_cast<double>(most - least) / widths; layers > most_layers) {
      most_layers = layers;
      split_axis = axis;
    }
  }
  std::ranges::nth_element(numbers, numbers.begin() + static_cast<std::ptrdiff_t>(middle - first),
                           {}, [&](std::size_t number) { return boxes_[at(number, split_axis)]; });
  build(first, middle);
  build(middle + 1, end);
}

bool BoxTree::meets(const Bounds& bounds, std::size_t number, const Box& query) const {
  for (int axis = 0; axis < rank_; ++axis) {
    if (std::max(bounds[at(number, axis)], query.start[axis]) >=
        std::min(bounds[at(number, axis) + 1], query.start[axis] + query.shape[axis])) {
      return false;
    }
  }
  return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
void BoxTree::search(std::size_t first, std::size_t end, const Box& query,
                     std::vector<std::size_t>& found) const {
  const std::size_t middle = (first + end) / 2;
  if (first == end || !meets(hulls_, middle, query)) return;
  if (meets(boxes_, order_[middle], query)) found.push_back(order_[middle]);
  search(first, middle, query, found);
  search(middle + 1, end, query, found);
}

std::vector<std::size_t> BoxTree::meeting(const Box& query) const {
  std::vector<std::size_t> found;
  search(0, order_.size(), query, found);
  std::ranges::sort(found);
  return found;
}

}  // namespace chunkwise::internal::inline collective
