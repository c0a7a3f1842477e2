// For operations that are composed of slices of their operands.

#pragma once

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/manipulation.hpp"

namespace chunkwise::internal {

/// The positions of `slice` along `axis`, which counts from 0.
inline Array sliced(const Array& a, int axis, const Slice& slice) {
  Key key(axis, Slice{});
  key.emplace_back(slice);
  return a[key];
}

/// One position, which may count from the end. The axis stays, with extent 1.
inline Array layer(const Array& a, int axis, std::int64_t position) {
  if (position < 0) position += a.shape()[axis];
  return sliced(a, axis, {position, position + 1});
}

/// The same values without the names of their dimensions, which could clash with another's.
inline Array unnamed(const Array& a) { return make_array(node_of(a)); }

/// The elements of `line` along `axis`, in an array of `rank` axes.
inline Array laid_along(const Array& line, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = line.size();
  return reshape(unnamed(line), shape);
}

/// The pair for `axis`, from a list that has one for all axes or one for each.
template <class Pair>
Pair for_axis(const std::vector<Pair>& pairs, int axis, int rank, const char* what) {
  if (pairs.size() != 1 && std::ssize(pairs) != rank) {
    fail<ValueError>("{} pairs of {} were given for {} axes", pairs.size(), what, rank);
  }
  return pairs[pairs.size() == 1 ? 0 : axis];
}

}  // namespace chunkwise::internal
