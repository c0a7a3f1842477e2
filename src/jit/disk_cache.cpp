#include "jit/disk_cache.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>

#include <cstdlib>

#include "base/bytes.hpp"

namespace chunkwise::internal {

namespace {

std::string cache_folder() {
  if (const char* chosen = std::getenv("CHUNKWISE_CACHE_DIR")) return chosen;
  llvm::SmallString<128> folder;
  if (!llvm::sys::path::cache_directory(folder)) return "";
  llvm::sys::path::append(folder, "chunkwise", "kernels");
  return folder.str().str();
}

std::string digest(std::string_view source, std::string_view object = {}) {
  llvm::BLAKE3 hash;
  hash.update(source);
  hash.update(object);
  return llvm::toHex(hash.final<20>(), true);
}

/// LLVM's pruning removes only files with this prefix.
std::string entry_path(const std::string& folder, std::string_view source) {
  return folder + "/llvmcache-" + digest(source);
}

}  // namespace

// An entry is a digest of the source and the object, and then the object.

std::optional<std::string> find_object(std::string_view source) {
  const std::string folder = cache_folder();
  if (folder.empty()) return {};
  const auto file = llvm::MemoryBuffer::getFile(entry_path(folder, source));
  if (!file) return {};
  const auto [stored_digest, object] = (*file)->getBuffer().split('\n');
  if (stored_digest != digest(source, object)) return {};
  return object.str();
}

void keep_object(std::string_view source, std::string_view object) {
  namespace fs = llvm::sys::fs;
  const std::string folder = cache_folder();
  if (folder.empty() || fs::create_directories(folder, true, fs::owner_all)) return;
  // LLVM's own atomic write would install signal handlers in the user's process.
  const std::string path = entry_path(folder, source);
  llvm::SmallString<128> staged;
  int descriptor = -1;
  if (fs::createUniqueFile(path + "-%%%%%%%%", descriptor, staged)) return;
  llvm::raw_fd_ostream file(descriptor, true);
  file << digest(source, object) << '\n' << object;
  file.close();
  const bool failed = file.has_error() || fs::rename(staged, path);
  file.clear_error();
  if (failed) {
    static_cast<void>(fs::remove(staged));
    return;
  }
  llvm::CachePruningPolicy policy;
  policy.MaxSizePercentageOfAvailableSpace = 0;
  policy.MaxSizeBytes = 256 * kMiB;
  llvm::pruneCache(folder, policy);
}

}  // namespace chunkwise::internal
