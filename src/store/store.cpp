#include "store/store.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace chunkwise::internal {

void Store::put(const std::string& key, ByteView bytes) {
  const std::unique_ptr<Upload> value = upload(key);
  value->append({&bytes, 1});
  value->commit();
}

void check_key(std::string_view key) {
  if (key.find('\0') != std::string_view::npos) fail<ValueError>("a name cannot hold a NUL");
  for (std::size_t start = 0; start <= key.size();) {
    const std::size_t end = std::min(key.find('/', start), key.size());
    const std::string_view part = key.substr(start, end - start);
    if (part.empty() || part == "." || part == "..") {
      fail<ValueError>("'{}' is not a valid name: no part of it may be empty, '.' or '..'", key);
    }
    start = end + 1;
  }
}

bool is_key(std::string_view key) {
  try {
    check_key(key);
    return true;
  } catch (const ValueError&) {
    return false;
  }
}

std::string join_key(std::string_view prefix, std::string_view key) {
  std::string joined(prefix);
  if (!prefix.empty() && !key.empty() && !prefix.ends_with('/')) joined += '/';
  return joined.append(key);
}

std::string parent_key(std::string_view key) {
  const std::size_t slash = key.rfind('/');
  return std::string(key.substr(0, slash == std::string_view::npos ? 0 : slash));
}

}  // namespace chunkwise::internal
