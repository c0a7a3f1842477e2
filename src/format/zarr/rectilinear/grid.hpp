#pragma once

#include <cstdint>
#include <vector>

#include "base/coords.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal {

/// Zarr's chunk grid "rectilinear", in which the chunks along an axis may differ in size. It takes
/// room for each run of equal sizes, and not for each chunk.
class RectilinearGrid {
 public:
  /// From an array's "chunk_grid". Throws DataError if that is malformed or falls short of `shape`.
  RectilinearGrid(const Json& grid, const Coords& shape);

  /// The "chunk_grid" for the option `chunk_sizes`. Throws ValueError if that does not suit.
  static Json json_for(const std::vector<Shape>& chunk_sizes, const Coords& shape);

  /// How many chunks reach into the array along each axis.
  [[nodiscard]] const Coords& counts() const { return counts_; }
  /// The shape of the largest of them. Each extent is at least 1.
  [[nodiscard]] const Coords& largest() const { return largest_; }
  [[nodiscard]] bool is_even(int axis) const { return axes_[axis].size() == 1; }

  /// Whether the chunks of `other` lie in this grid just as they do there.
  [[nodiscard]] bool begins_with(const RectilinearGrid& other) const;

  /// Where a chunk lies. It may reach beyond the array's edge.
  [[nodiscard]] Box box_of(const Coords& chunk) const;
  /// The chunks that hold a box of elements, which is not empty.
  [[nodiscard]] Box chunks_holding(const Box& elements) const;

 private:
  /// Chunks of one size, up to where the next stretch begins.
  struct Stretch {
    std::int64_t first_chunk;
    std::int64_t first_element;
    std::int64_t size;

    friend bool operator==(const Stretch&, const Stretch&) = default;
  };

  void add_axis(const Json& sizes, std::int64_t length);
  [[nodiscard]] std::int64_t chunk_at(int axis, std::int64_t element) const;

  std::vector<std::vector<Stretch>> axes_;
  Coords counts_;
  Coords largest_;
};

/// Whether an array's document has such a grid.
bool is_rectilinear(const Json& document);

/// The same document for an array of `shape` with regular chunks of `chunk_shape`.
Json with_regular_grid(Json document, const Coords& shape, const Coords& chunk_shape);

/// What two boxes have in common. An extent is 0 if that is nothing.
Box common_box(const Box& a, const Box& b);

/// Copies the elements in `part` from one dense buffer to another. Each holds the box beside it.
void copy_box(MutableBytes to, const Box& to_box, ByteView from, const Box& from_box,
              const Box& part, std::size_t itemsize);

}  // namespace chunkwise::internal
