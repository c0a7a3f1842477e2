// A code's own boxes.

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "base/packing.hpp"
#include "cluster/collective/exchange/box_tree.hpp"
#include "cluster/collective/exchange/decomposition.hpp"

namespace chunkwise::internal::inline collective {

namespace {

std::string box_words(const Box& box) {
  return fmt::format("of shape {} at {}", to_string(box.shape), to_string(box.start));
}

class IrregularDecomposition final : public Decomposition {
 public:
  IrregularDecomposition(const Coords& shape, std::string_view boxes, const Coords& ghosts,
                         int rank)
      : Decomposition(shape, ghosts, rank), tree_(shape.size()), tile_(shape.size(), 0) {
    std::size_t count = 0;
    for (Unpacker reader(boxes); !reader.at_end();) {
      firsts_.push_back(count);
      for (std::size_t left = reader.take_length(); left > 0; --left, ++count)
        add(reader.take<Box>());
    }
    firsts_.push_back(count);
    tree_.build();
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (tile_[axis] == 0) tile_[axis] = std::max<std::int64_t>(shape[axis], 1);
    }
    if (rank < 0) return;
    const auto index = static_cast<std::size_t>(rank);
    for (std::size_t number = firsts_[index]; number < firsts_[index + 1]; ++number) {
      add_own(patch_of(number));
      check_alone(number);
    }
    if (rank == 0) check_no_gap();
  }

  [[nodiscard]] Coords tile() const override { return tile_; }

 private:
  void add(const Box& box) {
    tree_.add(box);
    if (product(box.shape) == 0) return;
    for (int axis = 0; axis < tile_.size(); ++axis) {
      tile_[axis] = std::gcd(tile_[axis], box.start[axis]);
    }
  }

  [[nodiscard]] Patch patch_of(std::size_t number) const {
    const auto first = std::ranges::upper_bound(firsts_, number) - 1;
    Patch patch{static_cast<int>(first - firsts_.begin()), static_cast<int>(number - *first), {}};
    const Box box = tree_.box(number);
    for (int axis = 0; axis < box.shape.size(); ++axis) {
      patch.axes.push_back({box.start[axis], box.start[axis] + box.shape[axis], ghosts()[axis]});
    }
    return patch;
  }

  [[nodiscard]] std::vector<Patch> meeting(const Box& box, Traffic /*traffic*/) const override {
    std::vector<Patch> found;
    for (const std::size_t number : tree_.meeting(box)) found.push_back(patch_of(number));
    return found;
  }

  void check_alone(std::size_t number) const {
    for (const std::size_t other : tree_.meeting(tree_.box(number))) {
      if (other == number) continue;
      fail<ValueError>("the box {} of compute rank {} overlaps the box {} of compute rank {}",
                       box_words(tree_.box(number)), rank(), box_words(tree_.box(other)),
                       patch_of(other).rank);
    }
  }

  /// Counts on no boxes overlapping; where they do, their ranks say so.
  [[nodiscard]] bool has_gap(const Box& box) const {
    std::int64_t missing = product(box.shape);
    for (const std::size_t number : tree_.meeting(box)) {
      missing -= std::min(missing, patch_of(number).count_in(box));
    }
    return missing > 0;
  }

  void check_no_gap() const {
    Box box{Coords(shape().size(), 0), shape()};
    if (!has_gap(box)) return;
    for (int axis = 0; axis < box.shape.size(); ++axis) {
      while (box.shape[axis] > 1) {
        const std::int64_t extent = box.shape[axis];
        box.shape[axis] = extent / 2;
        if (has_gap(box)) continue;
        box.start[axis] += extent / 2;
        box.shape[axis] = extent - extent / 2;
      }
    }
    fail<ValueError>("the boxes leave a gap: no rank holds the element at {} of the shape {}",
                     to_string(box.start), to_string(shape()));
  }

  BoxTree tree_;
  /// The number of each rank's first box, and then that of all boxes.
  std::vector<std::size_t> firsts_;
  Coords tile_;
};

}  // namespace

std::string encode_boxes(const Coords& shape, const std::vector<mpi::Region>& boxes) {
  Packer writer;
  writer.put(boxes.size());
  for (const mpi::Region& region : boxes) {
    const Box box{region.start, region.shape};
    bool inside = box.start.size() == shape.size() && box.shape.size() == shape.size();
    for (int axis = 0; inside && axis < shape.size(); ++axis) {
      inside = box.start[axis] >= 0 && box.shape[axis] >= 0 &&
               box.shape[axis] <= shape[axis] - box.start[axis];
    }
    if (!inside) {
      fail<ValueError>("the box {} does not lie inside the shape {}", box_words(box),
                       to_string(shape));
    }
    writer.put(box);
  }
  return writer.text();
}

DecompositionPtr irregular_decomposition(const Coords& shape, std::string_view boxes,
                                         const Coords& ghosts, int rank) {
  return std::make_shared<IrregularDecomposition>(shape, boxes, ghosts, rank);
}

}  // namespace chunkwise::internal::inline collective
