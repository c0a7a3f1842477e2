#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "format/location.hpp"
#include "format/netcdf/kept_open.hpp"

namespace chunkwise::internal {

/// The bytes that a file had when it was opened. It holds no descriptor for long. Thread-safe.
class InputFile {
 public:
  explicit InputFile(const Location& location);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool is_remote() const { return remote_ != nullptr; }

  /// These throw DataError if the file ends first.
  void check_range(std::uint64_t offset, std::uint64_t size) const;
  void read(std::uint64_t offset, MutableBytes out) const;

  /// A hint that this range is about to be read.
  void expect(std::uint64_t offset, std::uint64_t size) const;

  /// Throws StaleError if the file was changed or replaced. Other programs rewrite these files in
  /// place, and the old offsets would then give wrong values.
  void check_current() const;

 private:
  /// The inode, the size, and the time of the last change.
  using Stamp = std::array<std::int64_t, 4>;

  [[nodiscard]] Stamp stamp() const;
  [[nodiscard]] std::shared_ptr<Value> open() const;
  [[nodiscard]] std::shared_ptr<Value> value() const;

  Location location_;
  std::string path_;
  std::shared_ptr<Value> remote_;
  Stamp stamp_;
  KeptOpen<Value> local_;
  std::uint64_t size_;
};

using InputFilePtr = std::shared_ptr<const InputFile>;

/// Passes on hints of what is about to be read, with neighbouring ranges merged.
class RangeHints {
 public:
  explicit RangeHints(const InputFile& file) : file_(file) {}

  void add(std::uint64_t offset, std::uint64_t size);
  void flush();
  [[nodiscard]] bool full() const { return total_ >= 16 * kMiB; }

 private:
  const InputFile& file_;
  std::uint64_t start_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace chunkwise::internal
