#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/location.hpp"

// libtiff is not asked for the tags, because it passes over what it finds damaged or out of place:
// a truncated OME-TIFF would lose its axes, and PackBits its predictor.

namespace chunkwise::internal::tiff {

/// A file that arrays go on reading from.
struct OpenFile {
  std::string path;
  std::shared_ptr<const Value> bytes;
  bool is_remote;
};

/// Reads the structure of one TIFF or BigTIFF file, while that is being opened. One thread at a
/// time may use it. All failures of the file are DataErrors.
class Reader {
 public:
  explicit Reader(const Location& location);

  [[nodiscard]] const std::shared_ptr<const OpenFile>& file() const { return file_; }
  [[nodiscard]] std::uint64_t size() const { return file_->bytes->size(); }
  [[nodiscard]] bool is_big_endian() const { return is_big_endian_; }
  /// 4, or 8 in BigTIFF.
  [[nodiscard]] std::size_t offset_bytes() const { return offset_bytes_; }
  [[nodiscard]] std::uint64_t first_directory() const { return first_directory_; }

  /// These throw unless the file holds that range.
  void check_range(std::uint64_t offset, std::uint64_t count) const;
  [[nodiscard]] Bytes read(std::uint64_t offset, std::uint64_t count);

  /// The unsigned number that up to 8 bytes of the file stand for.
  [[nodiscard]] std::uint64_t number(ByteView bytes) const;

 private:
  std::shared_ptr<const OpenFile> file_;
  std::unique_ptr<Value> pages_;
  std::uint64_t bytes_read_ = 0;
  bool is_big_endian_ = false;
  std::size_t offset_bytes_ = 4;
  std::uint64_t first_directory_ = 0;
};

/// The tags of one page. Their values are read when they are asked for, and are empty if the tag is
/// absent or of another type. It must not outlive its reader.
class Directory {
 public:
  Directory(Reader& reader, std::uint64_t offset);

  /// Where the next directory is; 0 after the last.
  [[nodiscard]] std::uint64_t next() const { return next_; }

  [[nodiscard]] std::uint64_t count(int tag) const;
  [[nodiscard]] std::vector<std::uint64_t> integers(int tag) const;
  /// The first value. Throws if it has more than 32 bits.
  [[nodiscard]] std::int64_t integer(int tag, std::int64_t fallback) const;
  [[nodiscard]] std::vector<double> reals(int tag) const;
  /// Up to the first NUL or `most` bytes, as UTF-8.
  [[nodiscard]] std::string text(int tag, std::uint64_t most = UINT64_MAX) const;

 private:
  struct Entry {
    std::uint64_t type;
    std::uint64_t count;
    /// Where in `entries_` the values are, or their offset if they do not fit there.
    std::size_t field;
  };

  [[nodiscard]] const Entry* find(int tag) const;
  [[nodiscard]] Bytes values(const Entry& entry, std::uint64_t most = UINT64_MAX) const;

  Reader& reader_;
  Bytes entries_;
  std::map<int, Entry> tags_;
  std::uint64_t next_;
};

}  // namespace chunkwise::internal::tiff
