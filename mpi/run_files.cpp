#include "run_files.hpp"

#include <algorithm>
#include <set>

#include "file_batch.hpp"
#include "format/changes.hpp"
#include "store/store.hpp"

namespace chunkwise::internal::inline collective {

std::string RunFiles::path(const std::string& key) const { return join_key(root_, key); }

std::string RunFiles::fresh_stage(const std::string& name) const {
  std::string key = join_key(kWork, name);
  system_->remove(path(key));
  system_->make_folder(path(key));
  return key;
}

void RunFiles::install(const std::string& stage, const std::string& key) const {
  system_->rename(path(stage), path(key));
  system_->sync_folder(path(parent_key(key)));
}

void RunFiles::replace(const std::vector<Texts>& rounds) const {
  // All are written before any is synced, so that the disk takes them together.
  FileBatch batch(system_, path(kWork));
  int number = 0;
  for (const Texts& round : rounds) {
    for (const auto& [key, text] : round) batch.put(std::to_string(number++), text);
  }
  batch.sync_contents();
  number = 0;
  for (const Texts& round : rounds) {
    std::set<std::string> folders;
    for (const auto& [key, text] : round) {
      system_->rename(path(join_key(kWork, std::to_string(number++))), path(key));
      folders.insert(parent_key(key));
    }
    for (const std::string& folder : folders) system_->sync_folder(path(folder));
  }
}

void RunFiles::discard(const std::string& key) const {
  const std::string hidden = path(join_key(kWork, "discarded"));
  system_->remove(hidden);
  note_replaced(locate(path(key)));
  system_->rename(path(key), hidden);
  system_->sync_folder(path(parent_key(key)));
  system_->remove(hidden);
}

std::string RunFiles::put_aside(const std::vector<std::string>& keys) const {
  if (keys.empty()) return "";
  const std::vector<std::string> taken = folder_names(path("aside"));
  std::size_t number = taken.size() + 1;
  while (std::ranges::binary_search(taken, std::to_string(number))) ++number;
  const std::string aside = join_key("aside", std::to_string(number));

  std::set<std::string> sources;
  for (const std::string& key : keys) sources.insert(parent_key(key));
  std::set<std::string> made;
  for (const std::string& source : sources) {
    std::string folder = join_key(aside, source);
    system_->make_folder(path(folder));
    while (made.insert(folder).second) folder = parent_key(folder);
  }
  for (const std::string& folder : made) system_->sync_folder(path(folder));
  for (const std::string& key : keys) system_->rename(path(key), path(join_key(aside, key)));
  for (const std::string& source : sources) {
    system_->sync_folder(path(join_key(aside, source)));
    system_->sync_folder(path(source));
  }
  return path(aside);
}

}  // namespace chunkwise::internal::inline collective
