#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "store/files/file_stamp.hpp"

namespace chunkwise::internal {

/// Throws an IoError such as "cannot read x.zarr/c/0: Permission denied".
[[noreturn]] void fail_io(std::string_view verb, std::string_view path, int code);

/// Random letters and digits that set a temporary name apart.
std::string unique_suffix();

/// An open file or folder. Threads may read and write at once. Failures throw IoError.
class File {
 public:
  /// `flags` are those of open(2). Empty if the path, or a folder on the way, is absent.
  static std::optional<File> open_if_present(std::string path, int flags);
  static File open(const std::string& path, int flags);
  /// A file that has no name and vanishes when it is closed.
  static File nameless(const std::string& folder);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] FileStamp stamp() const;
  /// Fills all of `out`. Throws DataError if the file ends first.
  void read(std::uint64_t offset, MutableBytes out) const;
  void write(std::uint64_t offset, std::span<const ByteView> parts) const;

  /// Gives the file this size, and its room on the disk, so that writes to a mapping cannot fail.
  void allocate(std::uint64_t size) const;
  /// All of the file, which must not be empty. The mapping lasts as long as the pointer.
  [[nodiscard]] std::shared_ptr<std::byte> map(bool writable) const;

  /// Hints, which return at once.
  void start_reading(std::uint64_t offset, std::uint64_t size) const;
  void start_sync() const;
  /// Returns once the content would survive a power cut.
  void sync() const;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  File(std::string path, int descriptor);

  std::string path_;
  int descriptor_;
};

/// The content of a file, or nothing if it is absent.
std::optional<std::string> file_text(const std::string& path);

}  // namespace chunkwise::internal
