#pragma once

#include <string>
#include <vector>

#include "codec/json.hpp"
#include "codec/zarr_codecs.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

enum class Dialect : std::uint8_t { Zarr3, Zarr2, Nczarr };

/// How a chunk's place in the grid becomes its key.
struct ChunkKeys {
  /// "c" in Zarr v3's own encoding, and empty in that of v2.
  std::string prefix;
  char separator = '/';

  [[nodiscard]] std::string key(const Coords& chunk) const;
};

/// Throws DataError for a separator that Zarr does not have.
ChunkKeys chunk_keys(std::string prefix, const std::string& separator);

/// What an array's document says.
struct ArrayMetadata {
  ArrayGeometry geometry;
  ChunkKeys keys;
  ChunkEncoding encoding;
  std::vector<std::string> dims;
  Attrs attrs;
  /// Equal for two documents by which the same chunks mean the same values.
  std::string signature;
  /// Whether its extents are those of dimensions that other arrays may share.
  bool has_fixed_shape = false;
  /// The JSON text of the document, without its attributes.
  std::string bare_document{};
};

/// Throws DataError, naming the field, for what is malformed, unsupported or past a limit.
ArrayMetadata parse_array_document(const Json& document);

Dialect dialect_of(const Json& document);

/// The JSON text of an object.
std::string attrs_of(const Json& document);

/// These throw ValueError for bad dims or attributes.
Json array_document(const ArraySpec& spec, Dialect dialect, bool starts_empty);
Json group_document(const std::string& attrs, Dialect dialect);
/// Takes `Attrs::text`, and stores as much of the types as the dialect can.
void set_attrs_of(Json& document, const std::string& attrs);
void set_dims_of(Json& document, const std::vector<std::string>& dims);
void set_shape_of(Json& document, const Coords& shape);

}  // namespace chunkwise::internal
