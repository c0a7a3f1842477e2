#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "chunkwise/array.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// When joined arrays are decoded by their CF attributes.
enum class Unpack : std::uint8_t {
  Always,
  /// Parts that are packed in different ways are refused.
  Never,
  /// Only if their stored values could not be joined.
  IfUnlike,
};

struct JoinOptions {
  std::string dimension;
  Unpack unpack = Unpack::Always;
  Missing missing = Missing::Auto;
};

/// One file's share of a variable.
struct FilePart {
  std::shared_ptr<StoredArray> stored;
  /// Its own or, for bounds that have none, those of their coordinate.
  std::string units;
  std::string calendar;
};

using FileParts = std::vector<FilePart>;

// These throw ValueError, naming two files, for parts that do not fit together.

/// Along the dimension or, if they lack it, along a new first axis of that name.
Array join_parts(const FileParts& parts, const JoinOptions& options);

/// The first part, if all have the same values or, as grid mappings, describe one projection.
Array common_part(const FileParts& parts, const JoinOptions& options, bool is_grid_mapping);

/// The attributes on which the JSON objects do not disagree.
std::string agreed_attrs(const std::vector<std::string>& all);

}  // namespace chunkwise::internal
