#include "cluster/collective/files/run_files.hpp"

#include <algorithm>
#include <set>

#include "cluster/collective/files/file_batch.hpp"
#include "format/changes.hpp"
#include "store/store.hpp"

namespace chunkwise::internal::inline collective {

std::string RunFiles::path(const std::string& key) const { return join_key(root_, key); }

std::string RunFiles::fresh_stage(const std::string& name) const {
  std::string key = join_key(kWork, name);
  remove_path(path(key));
  make_folders(path(key));
  return key;
}

void RunFiles::install(const std::string& stage, const std::string& key) const {
  move_path(path(stage), path(key));
  sync_path(path(parent_key(key)));
}

void RunFiles::replace(const std::vector<Texts>& rounds) const {
  // All are written before any is synced, so that the disk takes them together.
  FileBatch batch(path(kWork));
  int number = 0;
  for (const Texts& round : rounds) {
    for (const auto& [key, text] : round) batch.put(std::to_string(number++), text);
  }
  batch.sync_contents();
  number = 0;
  for (const Texts& round : rounds) {
    std::set<std::string> folders;
    for (const auto& [key, text] : round) {
      move_path(path(join_key(kWork, std::to_string(number++))), path(key));
      folders.insert(parent_key(key));
    }
    for (const std::string& folder : folders) sync_path(path(folder));
  }
}

void RunFiles::discard(const std::string& key) const {
  const std::string hidden = path(join_key(kWork, "discarded"));
  remove_path(hidden);
  note_replaced(locate(path(key)));
  move_path(path(key), hidden);
  sync_path(path(parent_key(key)));
  remove_path(hidden);
}

std::string RunFiles::put_aside(const std::vector<std::string>& keys) const {
  if (keys.empty()) return "";
  const std::vector<std::string> taken = folder_names(path("aside"));
  std::size_t number = taken.size() + 1;
  while (std::ranges::binary_search(taken, std::to_string(number))) ++number;
  const std::string aside = join_key("aside", std::to_string(number));

  std::set<std::string> sources;
  for (const std::string& key : keys) sources.insert(parent_key(key));
  for (const std::string& source : sources) make_durable_folders(path(join_key(aside, source)));
  for (const std::string& key : keys) move_path(path(key), path(join_key(aside, key)));
  for (const std::string& source : sources) {
    sync_path(path(join_key(aside, source)));
    sync_path(path(source));
  }
  return path(aside);
}

}  // namespace chunkwise::internal::inline collective
