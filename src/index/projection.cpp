#include "index/projection.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/dtypes.hpp"
#include "base/picking.hpp"

namespace chunkwise::internal {

BlockGrid::BlockGrid(const Coords& shape, const Coords& block, const Coords& strides)
    : blocks(grid_shape(shape, block)),
      block_shape(block),
      block_strides(dense_strides(blocks, 1)),
      element_strides(strides) {}

void project_axis(const IndexMap& map, int axis, std::int64_t first, std::int64_t count,
                  const BlockGrid& grid, std::vector<Piece>& pieces) {
  Coords cursors(grid.blocks.size(), -1);
  for (std::int64_t done = 0; done < count;) {
    Piece piece{.position = done, .count = count - done, .block = 0, .offset = 0, .stride = 0};
    for (int source = 0; source < grid.blocks.size(); ++source) {
      if (map.axes[source].follows != axis) continue;
      const Run run = map.axes[source].indices.run_from(first + done, cursors[source]);
      const std::int64_t extent = grid.block_shape[source];
      const std::int64_t length = run.count_in_first_cell(extent);
      piece.count = std::min(piece.count, length);
      piece.block += run.start / extent * grid.block_strides[source];
      piece.offset += run.start % extent * grid.element_strides[source];
      piece.stride += (length > 1 ? run.step : 1) * grid.element_strides[source];
    }
    pieces.push_back(piece);
    done += piece.count;
  }
}

void Projection::Axis::start_at(std::size_t first) {
  begin = first;
  end = first + 1;
  while (end < pieces.size() && pieces[end].block == pieces[begin].block) ++end;
}

void Projection::project(const IndexMap& map, const Box& box, const BlockGrid& grid) {
  rank_ = box.shape.size();
  one_view_ = true;
  for (int axis = 0; axis < rank_; ++axis) {
    std::vector<Piece>& pieces = axes_[axis].pieces;
    pieces.clear();
    project_axis(map, axis, box.start[axis], box.shape[axis], grid, pieces);
    if (!std::ranges::is_sorted(pieces, {}, &Piece::block)) {
      std::ranges::sort(pieces, [](const Piece& a, const Piece& b) {
        return std::tie(a.block, a.position) < std::tie(b.block, b.position);
      });
    }
    axes_[axis].start_at(0);
    one_view_ = one_view_ && pieces.size() == 1;
  }
  fixed_block_ = 0;
  fixed_offset_ = 0;
  for (int source = 0; source < grid.blocks.size(); ++source) {
    if (map.axes[source].follows != AxisMap::kFixed) continue;
    const std::int64_t index = map.axes[source].indices.runs().front().start;
    fixed_block_ += index / grid.block_shape[source] * grid.block_strides[source];
    fixed_offset_ += index % grid.block_shape[source] * grid.element_strides[source];
  }
}

bool Projection::next_block() {
  for (int number = rank_ - 1; number >= 0; --number) {
    Axis& axis = axes_[number];
    const bool more = axis.end < axis.pieces.size();
    if (more || axis.begin != 0) axis.start_at(more ? axis.end : 0);
    if (more) return true;
  }
  return false;
}

std::int64_t Projection::block() const {
  std::int64_t number = fixed_block_;
  for (int axis = 0; axis < rank_; ++axis) number += axes_[axis].pieces[axes_[axis].begin].block;
  return number;
}

Strided Projection::view(std::byte* block) const {
  Strided view{block + fixed_offset_, {}};
  for (int axis = 0; axis < rank_; ++axis) {
    view.data += axes_[axis].pieces.front().offset;
    view.strides.push_back(axes_[axis].pieces.front().stride);
  }
  return view;
}

template <class Copy>
void Projection::for_each_part(const Strided& box, std::byte* block, int rank, Copy copy) const {
  Coords counts;
  for (int axis = 0; axis < rank; ++axis) {
    counts.push_back(static_cast<std::int64_t>(axes_[axis].end - axes_[axis].begin));
  }
  Coords choice(rank, 0);
  Coords shape(rank, 0);
  Strided in_box = box;
  in_box.strides.resize(rank, 0);
  Strided in_block{nullptr, shape};
  do {
    in_box.data = box.data;
    in_block.data = block + fixed_offset_;
    bool one_element = true;
    for (int axis = 0; axis < rank; ++axis) {
      const Piece& piece = axes_[axis].pieces[axes_[axis].begin + choice[axis]];
      shape[axis] = piece.count;
      in_box.data += piece.position * box.strides[axis];
      in_block.data += piece.offset;
      in_block.strides[axis] = piece.stride;
      one_element = one_element && piece.count == 1;
    }
    copy(in_box, in_block, shape, one_element);
  } while (advance(choice, counts));
}

namespace {

void copy_part(const Strided& to, const Strided& from, const Coords& shape, bool one_element,
               std::size_t itemsize) {
  if (one_element) {
    std::memcpy(to.data, from.data, itemsize);
  } else {
    copy_strided(to, from, shape, itemsize);
  }
}

/// A row of a masked write. Steps are in bytes.
struct MaskedRow {
  std::byte* to;
  const std::byte* flags;
  const std::byte* values;
  std::int64_t length;
  std::int64_t to_step;
  std::int64_t value_step;
};

template <class Size>
void write_flagged(const MaskedRow row, Size size) {
  // Choosing an address needs no branch, which a random mask would mispredict.
  std::array<std::byte, 16> unwanted{};
  for (std::int64_t i = 0; i < row.length; ++i) {
    const bool is_set = row.flags[i] != std::byte{0};
    if (!is_set && size > unwanted.size()) continue;
    std::memcpy(is_set ? row.to + i * row.to_step : unwanted.data(),
                row.values + i * row.value_step, size);
  }
}

}  // namespace

void Projection::scatter_where(std::byte* block, std::byte* flags, const Coords& shape,
                               ByteView values, std::size_t itemsize) const {
  const auto value_step = static_cast<std::int64_t>(values.size() == itemsize ? 0 : itemsize);
  const auto write = [&](const Strided& mask, const Strided& to, const Coords& part, bool) {
    Coords rows = part;
    rows.back() = 1;
    Coords row(rank_, 0);
    do {
      const std::byte* first = mask.data + dot(row, mask.strides);
      const MaskedRow one{to.data + dot(row, to.strides),
                          first,
                          values.data() + (first - flags) * value_step,
                          part.back(),
                          to.strides.back(),
                          value_step};
      visit_size(itemsize, [&](auto size) { write_flagged(one, size); });
    } while (advance(row, rows));
  };
  for_each_part({flags, dense_strides(shape, 1)}, block, rank_, write);
}

bool Projection::has_short_pieces_in_rows() const {
  constexpr std::size_t kManyPieces = 4;
  constexpr std::int64_t kShortPiece = 8;
  if (rank_ < 2) return false;
  const Axis& last = axes_[rank_ - 1];
  return last.end - last.begin >= kManyPieces &&
         std::all_of(&last.pieces[last.begin], last.pieces.data() + last.end,
                     [](const Piece& piece) { return piece.count < kShortPiece; });
}

void Projection::gather_by_element(const Strided& box, std::byte* block,
                                   std::size_t itemsize) const {
  const Axis& last = axes_[rank_ - 1];
  std::vector<Offsets> elements;
  for (const Piece& piece : std::span(last.pieces).subspan(last.begin, last.end - last.begin)) {
    for (std::int64_t i = 0; i < piece.count; ++i) {
      elements.push_back(
          {(piece.position + i) * box.strides[rank_ - 1], piece.offset + i * piece.stride});
    }
  }
  const auto pick = [&](const Strided& to, const Strided& from, const Coords& rows, bool) {
    Coords planes = rows;
    planes.back() = 1;
    Coords plane(rows.size(), 0);
    do {
      pick_columns({to.data + dot(plane, to.strides), to.strides.back()},
                   {from.data + dot(plane, from.strides), from.strides.back()}, rows.back(),
                   elements, itemsize);
    } while (advance(plane, planes));
  };
  for_each_part(box, block, rank_ - 1, pick);
}

void Projection::gather(const Strided& box, std::byte* block, std::size_t itemsize) const {
  // Piece by piece, such a copy would go down the columns and use little of each cache line.
  if (has_short_pieces_in_rows()) return gather_by_element(box, block, itemsize);
  for_each_part(box, block, rank_,
                [&](const Strided& in_box, const Strided& in_block, const Coords& shape, bool one) {
                  copy_part(in_box, in_block, shape, one, itemsize);
                });
}

void Projection::scatter(std::byte* block, const Strided& box, std::size_t itemsize) const {
  for_each_part(box, block, rank_,
                [&](const Strided& in_box, const Strided& in_block, const Coords& shape, bool one) {
                  copy_part(in_block, in_box, shape, one, itemsize);
                });
}

}  // namespace chunkwise::internal
