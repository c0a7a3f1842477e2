#include "store/url.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "store/bridge/bridge.hpp"
#include "store/remote/stores.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kAfterScheme = "://";

struct Scheme {
  std::string_view name;
  StoreAndKey (*open)(const std::string& url);
  /// Whether all that follows the host is the key, so that '?', '#' and '@' mean nothing there.
  bool has_plain_key = false;
};

constexpr std::array kSchemes = {
    Scheme{"http", open_http_url},    Scheme{"https", open_http_url},
    Scheme{"s3", open_s3_url, true},  Scheme{"gs", open_gs_url, true},
    Scheme{"gcs", open_gs_url, true}, Scheme{kMountScheme, open_mounted_url, true},
};

const Scheme* find_scheme(std::string_view name) {
  const auto* found = std::ranges::find(kSchemes, name, &Scheme::name);
  return found != kSchemes.end() ? found : nullptr;
}

std::string scheme_of(std::string_view url) {
  return lowered(url.substr(0, url.find(kAfterScheme)));
}

/// Whether `rest`, which follows the scheme, has a user, and another '@' in its path. Then what
/// looks like the host may be part of a password.
bool has_unclear_host(std::string_view rest) {
  const std::size_t host_end = std::min(rest.find_first_of("/?#"), rest.size());
  const std::size_t path_end = rest.find_first_of("?#", host_end + 1);
  return rest.find('@') < host_end && rest.find('@', host_end) < path_end;
}

}  // namespace

bool is_url(std::string_view path) {
  const std::size_t end = path.find(kAfterScheme);
  return end != std::string_view::npos && end > 0 && path.find('/') > end;
}

std::string without_secrets(std::string_view path) {
  if (!is_url(path)) return std::string(path);
  const std::string scheme = scheme_of(path);
  std::string_view rest = path.substr(scheme.size() + kAfterScheme.size());
  // A password may hold any character if it was not encoded, and then looks like a bad port.
  const std::string_view host = rest.substr(0, rest.find_first_of("/?#"));
  const std::size_t colon = host.rfind(':');
  const bool bad_port = colon != std::string_view::npos && !host.ends_with(']') &&
                        host.find_first_not_of("0123456789", colon + 1) != std::string_view::npos;
  rest.remove_prefix((bad_port || has_unclear_host(rest) ? rest : host).rfind('@') + 1);
  const Scheme* known = find_scheme(scheme);
  if (known == nullptr || !known->has_plain_key) rest = rest.substr(0, rest.find_first_of("?#"));
  return fmt::format("{}://{}", scheme, rest);
}

void check_not_mangled_url(std::string_view path) {
  const std::size_t colon = path.find(":/");
  if (colon == std::string_view::npos || find_scheme(path.substr(0, colon)) == nullptr) return;
  fail<ValueError>("a URL starts with {}://; pass it as text, since a path object drops a slash",
                   path.substr(0, colon));
}

std::pair<std::string, std::string> split_plain_url(const std::string& url) {
  const std::string rest = url.substr(url.find(kAfterScheme) + kAfterScheme.size());
  const std::string host = rest.substr(0, rest.find('/'));
  std::string key = rest.substr(std::min(rest.size(), host.size() + 1));
  while (key.ends_with('/')) key.pop_back();
  check_prefix(key);
  return {host, key};
}

StoreAndKey open_url(const std::string& url) {
  const Scheme* scheme = find_scheme(scheme_of(url));
  if (scheme == nullptr) {
    // Such a store is named by its URL in messages and pickles.
    if (without_secrets(url).size() == url.size()) {
      if (std::optional<StoreAndKey> bridged = open_bridged_url(url)) return std::move(*bridged);
    }
    fail<ValueError>(
        "cannot use {}: the supported kinds of URL are http://, https://, s3:// and gs://. The "
        "Python package opens others through fsspec",
        without_secrets(url));
  }
  const std::string rest = url.substr(scheme->name.size() + kAfterScheme.size());
  if (!scheme->has_plain_key && has_unclear_host(rest)) {
    fail<ValueError>("cannot tell the host of {}; write %40 for each other '@'",
                     without_secrets(url));
  }
  return scheme->open(url);
}

}  // namespace chunkwise::internal
