#pragma once

#include <zip.h>

#include <exception>
#include <map>
#include <memory>
#include <string>

#include "store/store.hpp"

namespace chunkwise::internal {

using ZipHandle = std::unique_ptr<zip_t, decltype(&zip_discard)>;

/// libzip's view of a zip file, for one thread at a time. Many can share `file`, which must outlive
/// them.
class ZipReader {
 public:
  /// Parts of the file, by their offsets.
  using Extracts = std::map<std::uint64_t, Bytes>;

  /// libzip reads in small pieces, which does not suit a remote file. For one, `directory` is not
  /// null: the first reader fills it with what opening takes, and the others only read it.
  ZipReader(const Value& file, std::string path, Extracts* directory);
  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;

  [[nodiscard]] zip_t* handle() const { return handle_.get(); }
  /// For a remote file: fetch at least this much with each request.
  void read_at_least(std::uint64_t bytes);
  /// Throws what reading the file threw, or else a DataError for `error`.
  [[noreturn]] void fail(zip_error_t* error) const;

 private:
  static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command);
  zip_int64_t read(MutableBytes out);
  void read_remote(std::uint64_t offset, MutableBytes out);

  const Value& file_;
  std::string path_;
  Extracts* directory_;
  bool fills_directory_;
  Extracts latest_;
  std::uint64_t least_ = 0;
  std::uint64_t position_ = 0;
  zip_error_t error_{};
  std::exception_ptr failure_;
  ZipHandle handle_{nullptr, zip_discard};
};

}  // namespace chunkwise::internal
