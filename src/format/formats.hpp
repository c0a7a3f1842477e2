#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/location.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// A row of the table of formats.
struct Format {
  /// For the `format` option.
  std::string_view name;
  /// Of the paths that are written in it when no format is given.
  std::string_view suffix;
  /// How its files begin. Empty for a format that is a folder.
  std::string_view signature;
  /// Such as "a zip file".
  std::string_view words;
  /// What lies at the key `inner` of the file, for reading. Empty if nothing does.
  std::optional<StoredNode> (*open)(const Location& file, const std::string& inner);
  std::unique_ptr<Draft> (*begin)(const Location& target, const DraftOptions& options);
};

/// Null if the file is in none of them.
const Format* format_of_file(const Value& file);

/// The format that is a folder with these entries, other than Zarr. Null if there is none.
const Format* format_of_folder(const std::vector<std::string>& names);

/// Whether the key ends as the files of some format do, such as in ".nc".
bool has_file_suffix(std::string_view key);

/// Throws ValueError for an unknown name, and for a format that is not written.
const Format& format_to_write(const Location& target, const std::string& name);

}  // namespace chunkwise::internal
