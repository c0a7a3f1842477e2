#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace chunkwise::internal {

/// The system calls by which the library changes local files, in ordinary saves and in collective
/// I/O alike. Tests derive from it, to fail each call or to lose what was not synced. Thread-safe.
/// Each call returns 0 or an errno value, unless its comment says otherwise.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  /// Opens a file that may have to be made. Returns its descriptor, or minus an errno value.
  virtual int create(const std::string& path, int flags);
  virtual int write(int descriptor, std::uint64_t offset, std::span<const ByteView> parts);
  /// Makes the content of a file durable, or the names in a folder.
  virtual int sync(int descriptor);
  virtual int make_folder(const std::string& path);
  /// `flags` are those of renameat2(2).
  virtual int rename(const std::string& from, const std::string& to, unsigned flags);
  /// Removes a file, or a folder with all that it holds. The path may be absent.
  virtual int remove(const std::string& path);
};

/// The one that this process uses.
FileSystem& file_system();
/// Makes the process use `files` from now on, and returns the one that it used before.
FileSystem& exchange_file_system(FileSystem& files);

// These take absolute paths, and throw IoError.

/// Makes the folder and those above it, as far as they are absent.
void make_folders(const std::string& folder);
/// The same, and syncs the names of the new ones. Whoever writes there later finds the folders in
/// place and does not sync them, so they are removed again if that fails.
void make_durable_folders(const std::string& folder);
void sync_path(const std::string& path);
/// Syncs the folder that holds `written`, and those above it up to `highest`. A failure says that
/// the write has taken effect.
void sync_entries(const std::string& written, const std::string& highest);
/// Replaces a file or an empty folder that is at `to`.
void move_path(const std::string& from, const std::string& to);
void remove_path(const std::string& path);

/// The folder itself, or its nearest ancestor that exists.
std::string nearest_folder(const std::string& folder);
/// Returns them sorted, and none if there is no such folder.
std::vector<std::string> folder_names(const std::string& folder);

}  // namespace chunkwise::internal
