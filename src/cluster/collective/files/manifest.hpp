#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

namespace chunkwise::internal::inline collective {

/// What a file held when it was written.
struct FileRecord {
  /// Below the folder that the record belongs to.
  std::string key;
  std::uint64_t size = 0;
  std::uint32_t crc32c = 0;

  /// Counts the file's next bytes.
  void add(ByteView bytes);
  /// Its line in a manifest.
  [[nodiscard]] std::string line() const;
  /// Reads the file. Throws DataError if it is absent or holds anything else.
  void verify(const std::string& folder) const;
};

/// All files of a checkpoint. Without it, a lost chunk would read as fill values.
struct Manifest {
  /// Exactly as given. Those in zarr.json have strings in place of NaN and Infinity.
  std::string attrs;
  std::vector<FileRecord> files;

  /// From the JSON text of an object on one line, and the records' lines in any order.
  static std::string text(std::string_view attrs, std::string_view lines);
  /// Throws DataError if the text is damaged, and ValueError if it is of a later version.
  static Manifest parse(std::string_view text, const std::string& path);
};

inline constexpr const char* kManifestName = "manifest";

}  // namespace chunkwise::internal::inline collective
