#include "format/stored.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <exception>

#include "base/fail.hpp"
#include "chunkwise/config.hpp"
#include "format/foreign.hpp"
#include "format/formats.hpp"
#include "format/location.hpp"
#include "format/remote_finding.hpp"
#include "format/zarr/zarr.hpp"
#include "store/background.hpp"
#include "store/files/file.hpp"
#include "store/url.hpp"

namespace chunkwise::internal {

namespace {

/// Asking a server for each kind of Zarr metadata first would take three times as long.
std::optional<Finding> remote_file_by_name(const Location& location) {
  if (!location.store->traits().may_refuse) return std::nullopt;
  for (std::string key = location.key; !key.empty(); key = parent_key(key)) {
    if (!has_file_suffix(key)) continue;
    std::optional<Finding> file = inspect_remote_file({location.store, key});
    if (!file || key == location.key) return file;
    file->inner_key = location.key.substr(file->file_key.size() + 1);
    return file;
  }
  return std::nullopt;
}

}  // namespace

StoredNode open_stored(const std::string& path, bool writable) {
  const Location location = locate(path);
  const std::string shown = without_secrets(path);
  const std::optional<Finding> file = writable ? std::nullopt : remote_file_by_name(location);
  std::optional<StoredNode> node =
      file ? std::nullopt : open_zarr(location, {.writable = writable});
  if (node) return *node;
  const Finding found = file ? *file : inspect(location);
  if (found.format != nullptr && found.format->open != nullptr) {
    if (writable) {
      fail<ValueError>(R"({} is {}, which cannot be changed; open it with mode="r", or convert it)",
                       shown, found.words);
    }
    node = found.format->open({location.store, found.file_key, found.opened}, found.inner_key);
  } else if (found.kind != Finding::Kind::Nothing) {
    const std::string content = foreign_content(location);
    fail<DataError>("{} is {}, which cannot be opened as an array or a group{}{}", shown,
                    found.words, content.empty() ? "" : ": ", content);
  }
  if (!node) fail_io("open", shown, ENOENT);
  return *node;
}

std::vector<StoredNode> open_all_stored(const std::vector<std::string>& paths) {
  // No more than keep their files open at once.
  constexpr std::size_t kMostLanes = 24;
  const bool waits = std::ranges::any_of(paths, is_url);
  const std::size_t lanes =
      std::min({waits ? kMostLanes : config().threads, kMostLanes, paths.size()});
  std::vector<StoredNode> nodes(paths.size());
  std::vector<std::exception_ptr> failures(paths.size());
  std::atomic<std::size_t> next = 0;
  for_each_concurrently(lanes, [&](std::size_t /*lane*/) {
    for (std::size_t i = next++; i < paths.size(); i = next++) {
      check_stop();
      try {
        nodes[i] = open_stored(paths[i], false);
        if (const auto* group = std::get_if<std::shared_ptr<StoredGroup>>(&nodes[i])) {
          (*group)->preload();
        }
      } catch (const Error&) {
        failures[i] = std::current_exception();
        next = paths.size();
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  return nodes;
}

std::unique_ptr<Draft> begin_draft(const std::string& path, const DraftOptions& options) {
  const Location target = locate(path);
  return format_to_write(target, options.format).begin(target, options);
}

}  // namespace chunkwise::internal
