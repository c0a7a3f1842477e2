#pragma once

#include "base/strided.hpp"
#include "ops/window/loops.hpp"

// Takes a vector loop along one axis of a box, on strips of lanes that lie side by side.

namespace chunkwise::internal {

/// Rows of lanes that lie side by side. Summaries have one plane for each of their members.
template <class T>
struct Table {
  T* data;
  std::int64_t row_step;
  std::int64_t plane_step;

  [[nodiscard]] Table operator+(std::int64_t offset) const {
    return {data + offset, row_step, plane_step};
  }
};

/// A dense box as one table for each position before an axis.
template <class T>
struct Tables {
  Tables(T* data, const Coords& shape, int axis, std::int64_t plane_count = 1)
      : first{data, dense_strides(shape, 1)[axis], product(shape)},
        rows(shape[axis]),
        width(first.row_step),
        count(first.plane_step / rows / width),
        planes(plane_count) {}

  [[nodiscard]] Table<T> operator[](std::int64_t number) const {
    return first + number * rows * width;
  }

  Table<T> first;
  std::int64_t rows, width, count, planes;
};

/// Calls `loop(in, out)` on tables of `strip` lanes, until all lanes are done.
template <class T, class Loop>
void for_each_strip(const Tables<const T>& in, const Tables<T>& out, std::int64_t strip,
                    Scratch& scratch, Loop loop) {
  if (in.width >= strip) {
    for (std::int64_t table = 0; table < in.count; ++table) {
      for (std::int64_t next = 0; next < in.width; next += strip) {
        // The last strip overlaps the one before it.
        const std::int64_t lane = std::min(next, in.width - strip);
        loop(in[table] + lane, out[table] + lane);
      }
    }
    return;
  }
  // Several narrow tables are laid side by side.
  const Scratch::Frame frame(scratch);
  const std::span<T> values = scratch.take_array<T>(in.planes * in.rows * strip);
  const std::span<T> results = scratch.take_array<T>(out.planes * out.rows * strip);
  std::ranges::fill(values, 0);
  const Table<const T> in_strip{values.data(), strip, in.rows * strip};
  const Table<T> out_strip{results.data(), strip, out.rows * strip};
  const auto strided = [](const auto& table, std::int64_t table_step) {
    constexpr std::int64_t kItem = sizeof(T);
    return Strided{reinterpret_cast<std::byte*>(const_cast<T*>(table.data)),
                   {table.plane_step * kItem, table_step * kItem, table.row_step * kItem, kItem}};
  };
  for (std::int64_t table = 0; table < in.count; table += strip / in.width) {
    const std::int64_t tables = std::min(strip / in.width, in.count - table);
    copy_strided(strided(in_strip, in.width), strided(in[table], in.rows * in.width),
                 {in.planes, tables, in.rows, in.width}, sizeof(T));
    loop(in_strip, out_strip);
    copy_strided(strided(out[table], out.rows * in.width), strided(out_strip, in.width),
                 {out.planes, tables, out.rows, in.width}, sizeof(T));
  }
}

}  // namespace chunkwise::internal
