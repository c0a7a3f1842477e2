#include "format/patterns.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/parsing.hpp"
#include "chunkwise/error.hpp"
#include "format/location.hpp"

namespace chunkwise::internal {

namespace {

/// Each run of digits padded to one width, so that "day9" sorts before "day10".
std::string sorting_key(const std::string& name) {
  constexpr std::size_t kWidth = 20;
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits != 0) key.append(kWidth - std::min(digits, kWidth), '0');
    key.append(name, at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key;
}

std::vector<std::string> names_matching(const std::string& folder, const std::string& part) {
  if (part.find_first_of("*?[") == std::string::npos) return {part};
  const Location location = locate(folder.empty() ? "." : folder);
  std::vector<std::string> names = location.store->list(location.key);
  // A name such as "run[1]" means itself.
  if (std::ranges::count(names, part) != 0) return {part};
  std::erase_if(names, [&](const std::string& name) {
    return fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) != 0;
  });
  std::ranges::stable_sort(names, {}, sorting_key);
  return names;
}

}  // namespace

std::vector<std::string> paths_matching(const std::string& pattern) {
  // A web server lists nothing, and '?' starts a query.
  if (pattern.starts_with("http://") || pattern.starts_with("https://")) return {pattern};
  std::vector<std::string> paths{""};
  for (std::size_t start = 0; start <= pattern.size();) {
    const std::size_t end = std::min(pattern.find('/', start), pattern.size());
    std::vector<std::string> longer;
    for (const std::string& folder : paths) {
      for (const std::string& name : names_matching(folder, pattern.substr(start, end - start))) {
        longer.push_back(folder + name + (end < pattern.size() ? "/" : ""));
      }
    }
    paths = std::move(longer);
    start = end + 1;
  }
  if (paths.empty()) throw IoError("no file matches " + pattern, ENOENT);
  return paths;
}

std::string dimension_to_join(const std::string& path, const std::string& concat) {
  if (!concat.empty() || path.find_first_of("*?[") == std::string::npos) return concat;
  const std::string lower = lowered(path);
  const bool names_tiff = lower.ends_with(".tif") || lower.ends_with(".tiff");
  return names_tiff && paths_matching(path) != std::vector{path} ? "file" : "";
}

}  // namespace chunkwise::internal
