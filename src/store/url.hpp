#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "store/store.hpp"

namespace chunkwise::internal {

bool is_url(std::string_view path);

/// Throws ValueError for a URL that has lost one of its two slashes, and would pass for a path.
void check_not_mangled_url(std::string_view path);

/// A path as messages may show it: a URL loses its user, password and query, which may be secret.
std::string without_secrets(std::string_view path);

struct StoreAndKey {
  StorePtr store;
  std::string key;
};

/// The host and the key of a URL in which all that follows the host is the key, as it is. Throws
/// ValueError if that is no key.
std::pair<std::string, std::string> split_plain_url(const std::string& url);

/// The store is the whole server or bucket. Reads the environment, but makes no request. Throws
/// ValueError for a URL or a setting that cannot be used.
StoreAndKey open_url(const std::string& url);

}  // namespace chunkwise::internal
