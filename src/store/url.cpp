#include "store/url.hpp"

#include <algorithm>
#include <cctype>

#include "base/fail.hpp"
#include "store/remote/stores.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::string_view kAfterScheme = "://";

std::string scheme_of(std::string_view url) {
  std::string scheme(url.substr(0, url.find(kAfterScheme)));
  for (char& letter : scheme) letter = static_cast<char>(std::tolower(std::uint8_t(letter)));
  return scheme;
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
  if (scheme != "s3") rest = rest.substr(0, rest.find_first_of("?#"));
  return fmt::format("{}://{}", scheme, rest);
}

StoreAndKey open_url(const std::string& url) {
  const std::string scheme = scheme_of(url);
  if (scheme == "http" || scheme == "https") {
    if (has_unclear_host(url.substr(scheme.size() + kAfterScheme.size()))) {
      fail<ValueError>("cannot tell the host of {}; write %40 for each other '@'",
                       without_secrets(url));
    }
    return open_http_url(url);
  }
  if (scheme == "s3") return open_s3_url(url);
  fail<ValueError>("cannot use {}: the supported kinds of URL are http://, https:// and s3://",
                   without_secrets(url));
}

}  // namespace chunkwise::internal
