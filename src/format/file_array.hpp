#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "chunkwise/error.hpp"
#include "format/range_fetcher.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

// Read-only arrays whose blocks are ranges of files, which may be local or remote. A format says
// where each block lies and how it is decoded.

/// The values of such an array, which a `shared_ptr` must own. A format supplies `plan`, whose
/// ranges are used only if the array is remote.
class FileBlocks : public BlockArray,
                   public RemoteSource,
                   public RangePlanner,
                   public std::enable_shared_from_this<FileBlocks> {
 public:
  /// `kind` is a constant that follows "is" in a message, such as "a .npy file".
  FileBlocks(const ArrayGeometry& geometry, std::string path, std::string_view kind, bool is_remote)
      : BlockArray(geometry), path_(std::move(path)), kind_(kind), is_remote_(is_remote) {}

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override;
  [[nodiscard]] std::unique_ptr<Fetcher> fetcher() const final;
  [[nodiscard]] bool is_remote() const final { return is_remote_; }
  [[nodiscard]] std::string description() const final { return path_; }

  /// These throw the ValueError of `fail_read_only`.
  [[noreturn]] void refuse_change() const;
  [[nodiscard]] std::unique_ptr<BlockWriter> update(const Coords& /*shape*/) const final {
    refuse_change();
  }
  [[nodiscard]] std::unique_ptr<BlockWriter> replace(const Coords& /*shape*/) const final {
    refuse_change();
  }

 private:
  std::string path_;
  std::string_view kind_;
  bool is_remote_;
};

/// `strict`, if it is given, holds the same values but throws for an absent chunk. It is read under
/// `Missing::Error`.
std::shared_ptr<StoredArray> make_file_array(std::shared_ptr<const FileBlocks> blocks,
                                             std::vector<std::string> dims = {}, Attrs attrs = {},
                                             BlockArrayPtr strict = nullptr);

/// The same bytes as `file`. Reads of less than `page_bytes` are served from the `most_pages` pages
/// that were used last. Thread-safe.
std::unique_ptr<Value> paged_value(std::shared_ptr<const Value> file, std::uint64_t page_bytes,
                                   std::size_t most_pages);

[[noreturn]] void fail_read_only(const std::string& path, std::string_view kind);

/// Throws the StaleError for a file that is not as it was when it was opened.
[[noreturn]] void fail_changed(const std::string& path);

/// Returns `open()`. Whatever that finds wrong with the file, such as a shape that is past a limit,
/// becomes a DataError that names `path`.
StoredNode opening_file(const std::string& path, const std::function<StoredNode()>& open);

}  // namespace chunkwise::internal
