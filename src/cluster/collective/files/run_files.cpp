#include "cluster/collective/files/run_files.hpp"

#include <algorithm>
#include <set>

#include "base/parsing.hpp"
#include "cluster/collective/files/file_batch.hpp"
#include "format/changes.hpp"
#include "store/store.hpp"

namespace chunkwise::internal::inline collective {

std::vector<std::int64_t> numbered_entries(const std::string& folder) {
  std::vector<std::int64_t> numbers;
  for (const std::string& name : folder_names(folder)) {
    const std::int64_t number = parse_number<std::int64_t>(name).value_or(-1);
    if (number >= 0 && std::to_string(number) == name) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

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

void RunFiles::install_folders(const std::map<std::string, Texts>& folders) const {
  if (folders.empty()) return;
  const std::string stage = fresh_stage("folders");
  FileBatch batch(path(stage));
  for (const auto& [folder, texts] : folders) {
    for (const auto& [key, text] : texts) batch.put(key, text);
  }
  batch.sync();
  for (const auto& [folder, texts] : folders)
    move_path(path(join_key(stage, folder)), path(folder));
  sync_path(path(parent_key(folders.begin()->first)));
  remove_path(path(stage));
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

std::string RunFiles::vacant_aside() const {
  const std::vector<std::string> taken = folder_names(path("aside"));
  std::size_t number = taken.size() + 1;
  while (std::ranges::binary_search(taken, std::to_string(number))) ++number;
  return join_key("aside", std::to_string(number));
}

void RunFiles::put_aside(const std::vector<std::string>& keys, const std::string& aside) const {
  std::set<std::string> sources;
  for (const std::string& key : keys) sources.insert(parent_key(key));
  for (const std::string& source : sources) make_durable_folders(path(join_key(aside, source)));
  for (const std::string& key : keys) move_path(path(key), path(join_key(aside, key)));
  for (const std::string& source : sources) {
    sync_path(path(join_key(aside, source)));
    sync_path(path(source));
  }
}

}  // namespace chunkwise::internal::inline collective
