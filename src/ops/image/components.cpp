#include "ops/image/components.hpp"

#include <algorithm>
#include <bit>

#include "codec/little_endian.hpp"

namespace chunkwise::internal {

namespace {

/// A bit for each of up to 64 bools.
std::uint64_t as_bits(const std::byte* flags, std::int32_t count) {
  // The product has the lowest bits of a word's eight bytes side by side in its highest one.
  constexpr std::uint64_t kGather = 0x0102040810204080;
  std::uint64_t bits = 0;
  std::int32_t i = 0;
  for (; i + 8 <= count; i += 8)
    bits |= load_little<std::uint64_t>(flags + i) * kGather >> 56U << i;
  for (; i < count; ++i) bits |= static_cast<std::uint64_t>(flags[i]) << i;
  return bits;
}

}  // namespace

Connectivity::Connectivity(int rank, std::span<const std::uint8_t> structure)
    : joins_along_rows(structure[structure.size() / 2 - 1] != 0) {
  for (std::size_t first = 0; first + 1 < structure.size() / 2; first += 3) {
    Coords row = unravel(static_cast<std::int64_t>(first), Coords(rank, 3));
    for (std::int64_t& step : row) --step;
    row.back() = 0;
    for (int place = 0; place < 3; ++place) {
      if (structure[first + place] == 0) continue;
      if (place > 0 && structure[first + place - 1] != 0) {
        ++reaches.back().most;
      } else {
        reaches.push_back({row, place - 1, place - 1});
      }
    }
  }
}

void Components::add_row(const std::byte* flags, std::int32_t length, bool joins) {
  constexpr std::int32_t kWord = 64;
  bool is_inside = false;
  for (std::int32_t first = 0; first < length; first += kWord) {
    const std::uint64_t bits = as_bits(flags + first, std::min(kWord, length - first));
    const std::uint64_t changes = bits ^ (bits << 1U | static_cast<std::uint64_t>(is_inside));
    for (std::uint64_t left = joins ? changes : bits; left != 0; left &= left - 1) {
      const std::int32_t position = first + std::countr_zero(left);
      if (is_inside) {
        runs_.back().end = position;
      } else {
        runs_.push_back({position, joins ? length : position + 1, 0});
      }
      is_inside = joins && !is_inside;
    }
  }
  starts_.push_back(static_cast<std::int32_t>(runs_.size()));
}

Components::Components(const std::byte* flags, const Coords& shape,
                       const Connectivity& connectivity)
    : rows_(shape) {
  const auto length = static_cast<std::int32_t>(std::exchange(rows_.back(), 1));
  const Coords steps = dense_strides(rows_, 1);
  DisjointSets<std::int32_t> sets;
  Coords position(shape.size(), 0);
  for (std::int64_t row = 0, rows = product(rows_); row < rows; ++row, advance(position, rows_)) {
    add_row(flags + row * length, length, connectivity.joins_along_rows);
    if (starts_[row] == starts_[row + 1]) continue;
    while (sets.size() < starts_.back()) sets.add();
    for (const auto& [offset, least, most] : connectivity.reaches) {
      std::int64_t other = row;
      bool is_inside = true;
      for (int axis = 0; axis + 1 < shape.size(); ++axis) {
        const std::int64_t place = position[axis] + offset[axis];
        is_inside = is_inside && place >= 0 && place < shape[axis];
        other += offset[axis] * steps[axis];
      }
      if (!is_inside) continue;
      std::int32_t nearest = starts_[other];
      const std::int32_t end = starts_[other + 1];
      for (std::int32_t own = starts_[row]; own < starts_[row + 1]; ++own) {
        while (nearest < end && runs_[nearest].end <= runs_[own].begin + least) ++nearest;
        for (std::int32_t i = nearest; i < end && runs_[i].begin < runs_[own].end + most; ++i) {
          sets.join(own, i);
        }
      }
    }
  }
  for (std::int32_t i = 0; i < sets.size(); ++i) {
    const std::int32_t first = sets.find(i);
    runs_[i].piece = first == i ? pieces_++ : runs_[first].piece;
  }
}

}  // namespace chunkwise::internal
