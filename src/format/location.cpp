#include "format/location.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/fail.hpp"
#include "format/formats.hpp"
#include "format/remote_finding.hpp"
#include "store/directory_store.hpp"
#include "store/files/file.hpp"
#include "store/url.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

Location locate_url(const std::string& url) {
  auto [store, key] = open_url(url);
  const Location location{std::move(store), std::move(key)};
  const bool names_metadata =
      std::ranges::count(kZarrFiles, fs::path(location.key).filename()) != 0;
  return names_metadata ? location.parent() : location;
}

}  // namespace

Location locate(const std::string& path) {
  if (path.empty()) fail<ValueError>("the path is empty");
  if (path.find('\0') != std::string::npos) fail<ValueError>("a path cannot hold a NUL");
  if (is_url(path)) return locate_url(path);
  check_not_mangled_url(path);
  const char* home = std::getenv("HOME");
  const bool at_home = home != nullptr && (path == "~" || path.starts_with("~/"));
  std::error_code error;
  fs::path full = fs::absolute(at_home ? home + path.substr(1) : path, error);
  if (std::ranges::count(kZarrFiles, full.filename().native()) != 0) full = full.parent_path();
  if (!error) full = fs::weakly_canonical(full, error);
  if (error) fail_io("open", path, error.value());
  if (!full.has_filename()) full = full.parent_path();
  // With the whole file system as the store, the groups above a path are within reach.
  return {make_directory_store("/"), full.relative_path()};
}

Finding inspect(const Location& location) {
  using enum Finding::Kind;
  if (location.store->traits().may_refuse) return inspect_remote(location);
  const std::vector<std::string> names = location.store->list(location.key);
  const auto has = [&](const char* name) { return std::ranges::count(names, name) != 0; };
  if (has("zarr.json") || has(".zarray") || has(".zgroup")) return {Zarr, "a Zarr array or group"};
  if (const Format* format = format_of_folder(names)) {
    return {Other, std::string(format->words), format, location.key};
  }
  if (!names.empty()) return {Other, "a folder with no zarr.json, .zarray or .zgroup"};
  try {
    const std::unique_ptr<Value> file = location.store->open(location.key);
    if (!file) return {Nothing, "absent"};
    const Format* format = format_of_file(*file);
    return {Other, std::string(format != nullptr ? format->words : "a plain file"), format,
            location.key};
  } catch (const IoError& error) {
    if (error.code() == EISDIR) return {EmptyFolder, "an empty folder"};
    if (error.code() != ENOTDIR) throw;
    Finding around = inspect(location.parent());
    if (around.inner_key.empty()) around.words.insert(0, "inside ");
    around.kind = Other;
    around.inner_key = join_key(around.inner_key, fs::path(location.key).filename().native());
    return around;
  }
}

void fail_exists(const Location& location, std::string_view what) {
  throw IoError(fmt::format("{} already exists and is {}", location.path(), what), EEXIST);
}

void fail_needs_overwrite(const Location& location, const Finding& found) {
  fail_exists(location, found.words + "; overwrite=True (--overwrite) replaces it");
}

}  // namespace chunkwise::internal
