#pragma once

#include <vector>

#include "base/coords.hpp"
#include "index/index_list.hpp"

namespace chunkwise::internal {

/// An increasing run on each axis: the part of an array that is wanted.
using Region = std::vector<Run>;

Region whole_region(const Coords& shape);
Coords region_shape(const Region& region);

/// How one axis of an array is indexed.
struct AxisMap {
  static constexpr int kFixed = -1;

  /// The axis of the selection whose position picks from `indices`; kFixed if there is one index.
  int follows = kFixed;
  IndexList indices;

  static AxisMap fixed(std::int64_t index) { return {kFixed, Run{index, 1, 1}}; }

  friend bool operator==(const AxisMap&, const AxisMap&) = default;
};

/// The normal form of every selection: for each position in `shape`, an element of some array.
/// An axis of the selection that nothing follows is broadcast; one that several follow lists
/// points.
struct IndexMap {
  Coords shape;
  /// One for each axis of the array.
  std::vector<AxisMap> axes;

  static IndexMap identity(const Coords& shape);
  static IndexMap of_region(const Region& region);
  static IndexMap of_box(const Box& box);
  /// NumPy's broadcasting of `from` to `to`, which must allow it.
  static IndexMap broadcast(const Coords& from, const Coords& to);
  /// Axis `i` of the selection is axis `order[i]` of the array, or is new, of extent 1, if that is
  /// negative. Axes that are left out must have extent 1.
  static IndexMap arrange(const Coords& array_shape, const std::vector<int>& order);
  /// Takes `indices` along `axis` and all of the other axes.
  static IndexMap along(const Coords& array_shape, int axis, const IndexList& indices);

  /// Selecting with this map, and then from the result with `next`.
  [[nodiscard]] IndexMap then(const IndexMap& next) const;
  /// The same elements, in an array that holds only `region`.
  [[nodiscard]] IndexMap relative_to(const Region& region) const;
  /// A region of the array that holds all that is selected.
  [[nodiscard]] Region hull() const;

  [[nodiscard]] bool is_identity(const Coords& array_shape) const;
  /// How many axes of the array follow `axis` of the selection.
  [[nodiscard]] int followers(int axis) const;
  /// Whether each list is one run, and no axis lists points.
  [[nodiscard]] bool is_slice() const;
  [[nodiscard]] std::size_t hash() const;

  friend bool operator==(const IndexMap&, const IndexMap&) = default;
};

/// The indices along each axis of `shape` of the elements with the C-order numbers `flat`.
std::vector<IndexList> unravel_list(const IndexList& flat, const Coords& shape);

/// The C-order number in `array_shape` of each element that `map` selects, in C order.
IndexList ravel_map(const IndexMap& map, const Coords& array_shape);

/// NumPy's common shape. Throws ValueError.
Coords broadcast_shapes(const Coords& a, const Coords& b);
bool can_broadcast(const Coords& from, const Coords& to);

}  // namespace chunkwise::internal
