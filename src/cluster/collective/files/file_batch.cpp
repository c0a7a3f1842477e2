#include "cluster/collective/files/file_batch.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>

#include "chunkwise/error.hpp"
#include "format/zarr/metadata/documents.hpp"
#include "store/files/file_system.hpp"
#include "store/store.hpp"

namespace chunkwise::internal::inline collective {

void FileBatch::require_shared(const std::string& node) {
  const std::string document = join_key(node, kDocumentName);
  if (file_text(document)) return;
  // NFS may remember the folder as absent, until it is asked to make it.
  make_folders(node);
  if (file_text(document)) return;
  throw IoError(fmt::format("cannot see {}, which the first server has made; all servers must "
                            "share that folder",
                            document),
                ENOENT);
}

void FileBatch::begin(const std::string& key) {
  constexpr std::size_t kMostOpen = 32;
  if (unsynced_.size() == kMostOpen) {
    unsynced_.front().sync();
    unsynced_.pop_front();
  }
  std::string above = parent_key(key);
  if (!folders_.contains(above)) make_folders(join_key(folder_, above));
  // Another server may have made any of these, and may not have synced it yet.
  while (folders_.insert(above).second) above = parent_key(above);
  unsynced_.push_back(File::open(join_key(folder_, key), O_WRONLY | O_CREAT | O_TRUNC));
  record_ = {key};
}

void FileBatch::append(std::span<const ByteView> parts) {
  const std::uint64_t offset = record_.size;
  for (const ByteView part : parts) record_.add(part);
  unsynced_.back().write(offset, parts);
  unsynced_.back().start_sync();
}

void FileBatch::end() { lines_ += record_.line(); }

void FileBatch::put(const std::string& key, std::string_view text) {
  begin(key);
  const ByteView bytes = std::as_bytes(std::span(text));
  append({&bytes, 1});
  end();
}

void FileBatch::sync_contents() {
  for (; !unsynced_.empty(); unsynced_.pop_front()) unsynced_.front().sync();
}

void FileBatch::sync() {
  sync_contents();
  for (const std::string& key : folders_) sync_path(join_key(folder_, key));
  folders_.clear();
}

}  // namespace chunkwise::internal::inline collective
