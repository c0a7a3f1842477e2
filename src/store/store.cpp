#include "store/store.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

std::string Value::text() const {
  std::string content(size(), '\0');
  read(0, std::as_writable_bytes(std::span(content)));
  return content;
}

void Value::for_each_piece(std::uint64_t size,
                           const std::function<void(std::uint64_t, ByteView)>& visit) const {
  Bytes buffer;
  for (std::uint64_t offset = 0; offset < this->size(); offset += buffer.size()) {
    buffer.resize(std::min(this->size() - offset, size));
    read(offset, buffer);
    visit(offset, buffer);
  }
}

void Value::check_range(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size() || count > size() - offset) {
    fail<DataError>("it ends before byte {}", offset + count);
  }
}

void Store::for_each(std::size_t count, const std::function<void(std::size_t)>& access) const {
  if (traits().has_latency) return for_each_concurrently(count, access);
  for (std::size_t number = 0; number < count; ++number) access(number);
}

void Store::check_writable() const {
  if (!traits().writes) refuse();
}

void Store::refuse() const { throw ValueError(refusal()); }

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

void check_prefix(std::string_view prefix) {
  if (!prefix.empty()) check_key(prefix);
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

std::string last_part(std::string_view key) { return std::string(key.substr(key.rfind('/') + 1)); }

}  // namespace chunkwise::internal
