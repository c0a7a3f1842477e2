#include "base/strided.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "base/dtypes.hpp"
#include "base/picking.hpp"
#include "base/planes.hpp"

namespace chunkwise::internal {

namespace {

/// The axes of a copy, outermost first, with those merged that can be.
struct CopyAxes {
  Coords shape;
  Coords to;
  Coords from;

  void remove(int axis) {
    for (Coords* coords : {&shape, &to, &from}) {
      std::copy(coords->begin() + axis + 1, coords->end(), coords->begin() + axis);
      coords->pop_back();
    }
  }
};

CopyAxes simplify(const Coords& shape, const Coords& to, const Coords& from) {
  Coords order;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    order.push_back(axis);
    for (int i = order.size() - 1; i > 0; --i) {
      if (std::abs(to[static_cast<int>(order[i - 1])]) >= std::abs(to[axis])) break;
      std::swap(order[i - 1], order[i]);
    }
  }
  CopyAxes axes;
  for (const std::int64_t number : order) {
    const auto axis = static_cast<int>(number);
    if (!axes.shape.empty() && axes.to.back() == to[axis] * shape[axis] &&
        axes.from.back() == from[axis] * shape[axis]) {
      axes.shape.back() *= shape[axis];
      axes.to.back() = to[axis];
      axes.from.back() = from[axis];
    } else {
      axes.shape.push_back(shape[axis]);
      axes.to.push_back(to[axis]);
      axes.from.push_back(from[axis]);
    }
  }
  return axes;
}

struct Axis {
  std::int64_t extent;
  std::int64_t to;
  std::int64_t from;
};

/// Removes `axis`, or gives an axis of one element if there is none left.
Axis take_axis(CopyAxes& axes, int axis, std::int64_t itemsize) {
  if (axis < 0) return {1, itemsize, itemsize};
  const Axis taken{axes.shape[axis], axes.to[axis], axes.from[axis]};
  axes.remove(axis);
  return taken;
}

/// All is passed by value, since a write of bytes might otherwise change it.
template <class Size>
void copy_sized(std::byte* to, const std::byte* from, const Axis rows, const Axis columns,
                const Size size) {
  for (std::int64_t row = 0; row < rows.extent; ++row, to += rows.to, from += rows.from) {
#pragma GCC unroll 8
    for (std::int64_t column = 0; column < columns.extent; ++column) {
      std::memcpy(to + column * columns.to, from + column * columns.from, size);
    }
  }
}

void copy_elements(std::byte* to, const std::byte* from, Axis rows, Axis columns,
                   std::size_t itemsize) {
  visit_size(itemsize, [&](auto size) { copy_sized(to, from, rows, columns, size); });
}

/// Whether a dense destination's elements lie so near each other that one load brings several.
bool are_close(Axis columns, std::int64_t item) {
  constexpr std::int64_t kMostSteps = 4;
  return item >= 4 && columns.to == item && columns.from != 0 &&
         std::abs(columns.from) <= kMostSteps * item;
}

void copy_close_elements(std::byte* to, const std::byte* from, Axis rows, Axis columns,
                         std::size_t itemsize) {
  constexpr std::int64_t kShortRow = 128;
  constexpr std::int64_t kPiece = 16;
  const bool is_short = columns.extent <= kShortRow;
  std::array<Offsets, kShortRow> room;  // NOLINT(*-member-init): what is used is set below
  const std::span offsets = std::span(room).first(is_short ? columns.extent : kPiece);
  for (std::int64_t i = 0; i < std::ssize(offsets); ++i)
    offsets[i] = {i * columns.to, i * columns.from};
  if (is_short)
    return pick_columns({to, rows.to}, {from, rows.from}, rows.extent, offsets, itemsize);
  // A long row is cut into pieces, which all have the same offsets.
  const std::int64_t pieces = columns.extent / kPiece;
  const Axis rest{columns.extent % kPiece, columns.to, columns.from};
  for (std::int64_t row = 0; row < rows.extent; ++row) {
    pick_columns({to + row * rows.to, kPiece * columns.to},
                 {from + row * rows.from, kPiece * columns.from}, pieces, offsets, itemsize);
  }
  copy_elements(to + pieces * kPiece * columns.to, from + pieces * kPiece * columns.from, rows,
                rest, itemsize);
}

void repeat_element(std::byte* to, const void* element, std::size_t itemsize, std::size_t size) {
  // Doubling stops at a size that stays in the first-level cache.
  const std::size_t largest_step = std::max<std::size_t>(8 * kKiB / itemsize, 1) * itemsize;
  std::memcpy(to, element, itemsize);
  for (std::size_t done = itemsize; done < size;) {
    const std::size_t step = std::min({done, size - done, largest_step});
    std::memcpy(to + done, to, step);
    done += step;
  }
}

/// `next` leads to the plane that follows, or nowhere.
void copy_plane(std::byte* to, const std::byte* from, Axis next, Axis rows, Axis columns,
                std::size_t itemsize) {
  constexpr std::int64_t kShortRow = 8;
  const auto item = static_cast<std::int64_t>(itemsize);
  const auto row_bytes = static_cast<std::size_t>(columns.extent * item);
  const bool long_dense_rows = columns.to == item && columns.extent >= kShortRow;
  if (columns.to == item && columns.from == item && std::has_single_bit(row_bytes) &&
      row_bytes <= sizeof(std::uint64_t)) {
    // Such a row, as in a halo, moves as one element.
    copy_elements(to, from, {1, 0, 0}, rows, row_bytes);
    return;
  }
  if (columns.to == item && columns.from == item && row_bytes > sizeof(std::uint64_t)) {
    copy_rows(to, {rows.to, next.to}, from, {rows.from, next.from}, rows.extent, row_bytes);
  } else if (long_dense_rows && are_close(columns, item)) {
    copy_close_elements(to, from, rows, columns, itemsize);
  } else if (long_dense_rows && rows.from == item && rows.extent > 1 && columns.from != 0 &&
             is_word_size(itemsize)) {
    transpose_plane(to, rows.to, from, columns.from, rows.extent, columns.extent, itemsize);
  } else if (long_dense_rows && columns.from == 0 && columns.extent > kShortRow * kShortRow) {
    for (std::int64_t row = 0; row < rows.extent; ++row) {
      repeat_element(to + row * rows.to, from + row * rows.from, itemsize, row_bytes);
    }
  } else if (long_dense_rows && columns.from == 0 && rows.from == 0 &&
             rows.to >= columns.extent * item) {
    repeat_element(to, from, itemsize, row_bytes);
    copy_rows(to + rows.to, {rows.to, 0}, to, {0, 0}, rows.extent - 1, row_bytes);
  } else {
    if (columns.extent < kShortRow && rows.extent > columns.extent) std::swap(rows, columns);
    copy_elements(to, from, rows, columns, itemsize);
  }
}

}  // namespace

void copy_strided(const Strided& to, const Strided& from, const Coords& shape,
                  std::size_t itemsize) {
  if (std::ranges::find(shape, 0) != shape.end()) return;
  const auto item = static_cast<std::int64_t>(itemsize);
  CopyAxes axes = simplify(shape, to.strides, from.strides);
  const Axis columns = take_axis(axes, axes.shape.size() - 1, item);
  // Pair the columns with the axis that is dense in the source, so that both sides use whole lines.
  int row_axis = axes.shape.size() - 1;
  for (int axis = 0; axis < axes.shape.size(); ++axis) {
    if (columns.from != item && axes.from[axis] == item) row_axis = axis;
  }
  const Axis rows = take_axis(axes, row_axis, item);
  const Axis planes = take_axis(axes, axes.shape.size() - 1, item);

  Coords position(axes.shape.size(), 0);
  do {
    std::byte* const to_first = to.data + dot(position, axes.to);
    const std::byte* const from_first = from.data + dot(position, axes.from);
    for (std::int64_t i = 0; i < planes.extent; ++i) {
      copy_plane(to_first + i * planes.to, from_first + i * planes.from,
                 i + 1 < planes.extent ? planes : Axis{}, rows, columns, itemsize);
    }
  } while (advance(position, axes.shape));
}

void fill_strided(const Strided& to, const Coords& shape, const Scalar& value) {
  const Strided from{static_cast<std::byte*>(const_cast<void*>(value.bytes())),
                     Coords(shape.size(), 0)};
  copy_strided(to, from, shape, value.dtype().itemsize());
}

void fill_bytes(MutableBytes to, const Scalar& value) {
  if (!to.empty()) repeat_element(to.data(), value.bytes(), value.dtype().itemsize(), to.size());
}

void fill_outside(std::byte* block, const Coords& shape, const Coords& valid, const Scalar& value) {
  const Coords strides = dense_strides(shape, value.dtype().itemsize());
  Coords slab = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    slab[axis] = shape[axis] - valid[axis];
    if (slab[axis] != 0) fill_strided({block + valid[axis] * strides[axis], strides}, slab, value);
    slab[axis] = valid[axis];
  }
}

bool holds_only(ByteView values, const Scalar& value) {
  const std::size_t itemsize = value.dtype().itemsize();
  return values.empty() ||
         (std::memcmp(values.data(), value.bytes(), itemsize) == 0 &&
          std::memcmp(values.data(), values.data() + itemsize, values.size() - itemsize) == 0);
}

}  // namespace chunkwise::internal
