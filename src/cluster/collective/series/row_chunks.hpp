#pragma once

// A row is one step of one array. Small rows are gathered into chunks, which the leader writes.

#include <cstdint>
#include <optional>
#include <string>

#include "cluster/collective/files/array_documents.hpp"
#include "cluster/collective/files/run_files.hpp"

namespace chunkwise::internal::inline collective {

/// How many rows of a series' array share a chunk if they are gathered. 1 if they are too large.
std::int64_t rows_to_gather(const ArrayGeometry& geometry);

/// The document of a series' array with its rows gathered, unless they are too large, or `layout`
/// names a partition, or the codec would lose more of them each time that a chunk is extended.
Json gathered_if_small(Json array, const Layout& layout);

/// Whether a chunk of that array holds several rows.
bool is_gathered(const Json& array);

/// The chunks of an array in which each chunk is one block of whole rows.
class RowChunks {
 public:
  RowChunks(const std::string& path, const Json& document);

  [[nodiscard]] std::int64_t rows_per_chunk() const { return chunks_.geometry().chunk_shape[0]; }
  [[nodiscard]] std::int64_t row_bytes() const;
  /// The first row of the chunk that holds `row`.
  [[nodiscard]] std::int64_t chunk_start(std::int64_t row) const {
    return row - row % rows_per_chunk();
  }

  /// Throws DataError if a chunk is damaged or absent.
  [[nodiscard]] Bytes read(std::int64_t first, std::int64_t end) const;
  /// The files that hold `rows` from `first` on, which starts a chunk. Their keys lie below `key`.
  [[nodiscard]] RunFiles::Texts encode(const std::string& key, std::int64_t first,
                                       ByteView rows) const;

 private:
  [[nodiscard]] Coords chunk_of(std::int64_t row) const;

  Chunks chunks_;
};

}  // namespace chunkwise::internal::inline collective
