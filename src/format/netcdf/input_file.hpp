#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "format/location.hpp"
#include "format/netcdf/header_pages.hpp"
#include "store/files/file_stamp.hpp"
#include "store/files/kept_open.hpp"

namespace chunkwise::internal {

/// The bytes that a file had when it was opened. It holds no descriptor for long, and serves small
/// reads of a remote file from a few pages. Thread-safe.
class InputFile final : public Value {
 public:
  explicit InputFile(const Location& location);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const override { return size_; }
  /// The file without those pages. Null unless it is remote.
  [[nodiscard]] const std::shared_ptr<const Value>& remote() const { return remote_; }
  /// Those pages, which stay while the pointer does. Null unless it is remote.
  [[nodiscard]] std::shared_ptr<HeaderPages> pages() const;

  /// These throw DataError if the file ends first.
  void check_range(std::uint64_t offset, std::uint64_t size) const;
  void read(std::uint64_t offset, MutableBytes out) const override;

  /// Throws StaleError if the file was changed or replaced. Other programs rewrite these files in
  /// place, and the old offsets would then give wrong values.
  void check_current() const;

 private:
  [[nodiscard]] std::optional<FileStamp> stamp() const;
  [[nodiscard]] std::shared_ptr<Value> open() const;
  [[nodiscard]] std::shared_ptr<Value> value() const;

  Location location_;
  std::string path_;
  std::shared_ptr<const Value> remote_;
  std::optional<FileStamp> stamp_;
  KeptOpen<Value> kept_;
  mutable BriefMutex mutex_;
  mutable std::weak_ptr<HeaderPages> pages_;
  std::uint64_t size_;
};

using InputFilePtr = std::shared_ptr<const InputFile>;

}  // namespace chunkwise::internal
