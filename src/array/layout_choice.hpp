#pragma once

#include <functional>
#include <optional>
#include <string>

#include "array/block_array.hpp"
#include "chunkwise/layout.hpp"
#include "codec/codec.hpp"

namespace chunkwise::internal {

enum class Place : std::uint8_t { Memory, Storage };

/// The codecs for an array's blocks.
struct CodecChoice {
  /// As the `codec` option would spell it.
  std::string name;
  /// The JSON text of the list of Zarr v3 codec objects.
  std::string zarr_json;
  /// Rounds first if `keep_bits` is set, which the other two do not show.
  CodecPtr codec;
  std::optional<int> keep_bits{};
  /// Whether the user gave `zarr_json`, so that a format is to add nothing to it.
  bool verbatim = false;
};

/// Fills `out` with the values of one whole block of the array to be, padding included.
using BlockSampler = std::function<void(const Coords& block, MutableBytes out)>;

/// Checks what `layout` says of the partition and completes it. `preferred_block`, the block shape
/// of an operand, is taken if `layout` leaves the choice open and it is of a good size.
ArrayGeometry choose_geometry(const Coords& shape, DType dtype, const Scalar& fill_value,
                              const Layout& layout, const std::optional<Coords>& preferred_block);

/// Checks what `layout` says of compression and completes it. `sample` is called, on this thread
/// and for a few blocks, only if `layout` has a `favor` and no codec; it is empty if there are no
/// values yet.
CodecChoice choose_codec(const ArrayGeometry& geometry, const Layout& layout, Place place,
                         const BlockSampler& sample);

/// For an array in files that seems made to be appended to: the shape for which to choose its
/// partition. Each append writes the chunks at the edge again, so they hold only a few slices.
std::optional<Coords> shape_to_grow_into(const Coords& shape, DType dtype);

/// A compact box of about `elements` elements that wastes little at the edges of `shape`.
Coords compact_box(const Coords& shape, std::int64_t elements);

/// How many bytes a block should have on this CPU, when nothing else is asked for.
std::int64_t default_block_bytes();

/// Makes that another CPU's answer on this thread while it lasts, so that all ranks plan alike.
class BorrowedBlockBytes {
 public:
  explicit BorrowedBlockBytes(std::int64_t bytes);
  BorrowedBlockBytes(const BorrowedBlockBytes&) = delete;
  BorrowedBlockBytes& operator=(const BorrowedBlockBytes&) = delete;
  ~BorrowedBlockBytes();

 private:
  std::int64_t before_;
};

}  // namespace chunkwise::internal
