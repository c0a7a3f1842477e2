#include "format/location.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "store/directory_store.hpp"
#include "store/file.hpp"

namespace chunkwise::internal {

namespace {

namespace fs = std::filesystem;

bool is_url(std::string_view path) {
  const std::size_t end = path.find("://");
  return end != std::string_view::npos && end > 0 && path.find('/') > end;
}

std::string describe_file(const Value& file) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kSignatures{{
      {"\x89HDF", "an HDF5 or netCDF-4 file"},
      {"CDF", "a netCDF file"},
      {"PK\x03\x04", "a zip file"},
      {"\x93NUMPY", "a .npy file"},
      {"\x9e\xa8"
       "b2frame",
       "a Blosc2 file"},
  }};
  std::string start(std::min<std::uint64_t>(file.size(), 16), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  for (const auto& [signature, words] : kSignatures) {
    if (start.starts_with(signature)) return std::string(words);
  }
  return "a plain file";
}

}  // namespace

Location locate(const std::string& path) {
  if (path.empty()) fail<ValueError>("the path is empty");
  if (path.find('\0') != std::string::npos) fail<ValueError>("a path cannot hold a NUL");
  if (is_url(path)) fail<DataError>("{} is a URL, and only local paths are supported", path);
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
  const std::vector<std::string> names = location.store->list(location.key);
  const auto has = [&](const char* name) { return std::ranges::count(names, name) != 0; };
  if (has("zarr.json") || has(".zarray") || has(".zgroup")) return {Zarr, "a Zarr array or group"};
  if (!names.empty()) return {Other, "a folder with no zarr.json, .zarray or .zgroup"};
  try {
    const std::unique_ptr<Value> file = location.store->open(location.key);
    return file ? Finding{Other, describe_file(*file)} : Finding{Nothing, "absent"};
  } catch (const IoError& error) {
    if (error.code() == EISDIR) return {EmptyFolder, "an empty folder"};
    if (error.code() != ENOTDIR) throw;
    const std::string around = inspect(location.parent()).words;
    return {Other, around.starts_with("inside") ? around : "inside " + around};
  }
}

}  // namespace chunkwise::internal
