#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/coords.hpp"
#include "format/tiff/directory.hpp"

namespace chunkwise::internal::tiff {

// The five axes of a page, in the order in which its values are stored. The samples of a pixel lie
// along the first if each has strips or tiles of its own, and else along the last.
inline constexpr int kPlanes = 0;
inline constexpr int kDepth = 1;
inline constexpr int kRows = 2;
inline constexpr int kColumns = 3;
inline constexpr int kSamples = 4;
inline constexpr int kPageRank = 5;

/// How the values of a page are cut into segments, which are its strips or tiles, and stored.
struct Encoding {
  Coords shape;
  Coords segment;
  /// Tiles at the edges are stored whole, but the last strip is not.
  bool is_tiled = false;
  DType dtype = uint8;
  std::int64_t bits = 8;
  bool is_big_endian = false;
  bool has_reversed_bits = false;
  std::int64_t compression = 0;
  std::int64_t predictor = 0;
  /// What else libtiff has to know of a segment, by tag.
  std::map<int, std::vector<std::uint64_t>> codec_tags{};
  /// Why the page cannot be read. Empty if it can.
  std::string objection{};

  friend bool operator==(const Encoding&, const Encoding&) = default;

  [[nodiscard]] bool is_raw() const;
  /// Of one row of a segment, before compression.
  [[nodiscard]] std::int64_t row_bytes() const {
    return ceil_div(checked_multiply(segment[kColumns] * segment[kSamples], bits), 8);
  }
  /// What the segment at that place of the grid holds, with any padding.
  [[nodiscard]] Box segment_box(const Coords& position) const;
};

/// Throws DataError if the tags describe no image.
Encoding encoding_of(const Directory& directory, bool is_big_endian);

/// Such as "lzw", or the number of one that has no name.
std::string compression_name(std::int64_t compression);

}  // namespace chunkwise::internal::tiff
