#include "format/remote_finding.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "format/blosc2/blosc2.hpp"
#include "format/formats.hpp"
#include "format/zarr/metadata/documents.hpp"

namespace chunkwise::internal {

namespace {

using enum Finding::Kind;

std::unique_ptr<Value> open_if_served(const Location& file) {
  try {
    return file.key.empty() ? nullptr : file.store->open(file.key);
  } catch (const IoError& error) {
    if (!is_refusal(error)) throw;
    return nullptr;
  }
}

bool is_claim(const ListedKey& one) {
  return one.key.starts_with(kTemporaryPrefix) && parent_key(one.key).empty();
}

std::optional<Finding> inspect_folder(const Location& location) {
  const auto some = location.store->list_all(location.key, 100);
  if (!some || some->empty()) return std::nullopt;
  if (std::ranges::any_of(*some, is_claim)) {
    std::string words = "a save that has not finished";
    if (const std::optional<Location> result = unplaced_result(location)) {
      words += " (" + result->path() + " holds all of its result)";
    }
    return Finding{Zarr, std::move(words)};
  }
  if (const Format* format = format_of_folder(location.store->list(location.key))) {
    return Finding{Other, std::string(format->words), format, location.key};
  }
  return Finding{Other, "a folder with no zarr.json, .zarray or .zgroup"};
}

}  // namespace

bool is_refusal(const IoError& error) {
  return error.code() == EACCES || error.code() == EINVAL || error.code() == ENOTSUP;
}

bool is_served(const Location& file) { return open_if_served(file) != nullptr; }

std::optional<Location> unplaced_result(const Location& location) {
  try {
    const auto some = location.store->list_all(location.key, 100);
    if (!some) return std::nullopt;
    for (const ListedKey& one : *some) {
      if (!is_claim(one)) continue;
      if (Location result = location.child(one.key + ".new"); has_document(result)) return result;
    }
  } catch (const IoError& error) {
    if (!is_refusal(error)) throw;
  }
  return std::nullopt;
}

std::optional<Finding> inspect_remote_file(const Location& location) {
  std::optional<Finding> found;
  for (Location file = location; !file.key.empty() && !found; file = file.parent()) {
    // A request for each folder above would be wasted, so only those named like files are tried.
    const bool is_inside = file.key != location.key;
    const std::string suffix = std::filesystem::path(file.key).extension();
    if (is_inside && (suffix.empty() || suffix == ".zarr")) continue;
    const std::shared_ptr<Value> value = open_if_served(file);
    if (const Format* format = value ? format_of_file(*value) : nullptr) {
      found = {Other,    (is_inside ? "inside " : "") + std::string(format->words), format,
               file.key, is_inside ? location.key.substr(file.key.size() + 1) : "", value};
    }
  }
  return found;
}

Finding inspect_remote(const Location& location) {
  if (std::optional<Finding> file = inspect_remote_file(location)) return *file;
  if (has_document(location)) return {Zarr, "a Zarr array or group"};
  if (std::optional<Finding> folder = inspect_folder(location)) return *folder;
  // A web server cannot list, so a directory that is named as Blosc2's is asked for its index.
  const std::string suffix = std::filesystem::path(location.key).extension();
  if (const Location index = location.child(kBlosc2IndexFile);
      (suffix == ".b2nd" || suffix.starts_with(".iarr")) && is_served(index)) {
    const Format* format = format_of_folder({kBlosc2IndexFile});
    return {Other, std::string(format->words), format, index.key};
  }
  if (is_served(location)) return {Other, "a plain file or a web page"};
  return {Nothing, "absent"};
}

}  // namespace chunkwise::internal
