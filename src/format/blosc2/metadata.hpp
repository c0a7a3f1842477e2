#pragma once

#include <string>
#include <vector>

#include "codec/type_string.hpp"
#include "format/attributes.hpp"
#include "format/blosc2/frame.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// How an array lies in a frame. A chunk is padded to whole blocks, which need not divide it.
struct Blosc2Grid {
  StoredType type;
  Coords shape;
  Coords chunk_shape;
  Coords block_shape;

  /// Throws ValueError for what Blosc2 cannot hold.
  [[nodiscard]] Blosc2Sizes checked_sizes() const;
  /// The metalayer "b2nd".
  [[nodiscard]] Bytes metalayer() const;
};

/// Throws DataError if the frame is no array of values, or its parts disagree.
Blosc2Grid grid_of(const Blosc2Frame& frame);

/// What the variable-length metalayers say.
struct Blosc2Labels {
  std::vector<std::string> dims;
  Attrs attrs;
  Scalar fill_value;
};

Blosc2Labels labels_of(const Metalayers& layers, const Blosc2Grid& grid);
Metalayers metalayers_for(const Blosc2Labels& labels);

}  // namespace chunkwise::internal
