#include <curl/curl.h>

#include <algorithm>
#include <cerrno>
#include <ranges>
#include <utility>

#include "base/fail.hpp"
#include "store/remote/ranged_value.hpp"
#include "store/remote/stores.hpp"
#include "store/remote/text.hpp"

namespace chunkwise::internal {

namespace {

/// What has a meaning in a URL stays as it was typed, since a signature may cover it.
std::string made_valid(std::string_view typed) {
  return percent_encoded(typed, "%/?:@!$&'()*+,;=[]");
}

/// A "%" that no two hexadecimal digits follow stays as it is.
std::string percent_decoded(std::string_view text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> decoded(
      curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
  if (!decoded) throw std::bad_alloc();
  return {decoded.get(), static_cast<std::size_t>(size)};
}

/// A part of the URL's path, as a part of a key and as the URL spells it.
struct PathPart {
  std::string name;
  std::string spelling;
};

class HttpStore final : public Store, public std::enable_shared_from_this<HttpStore> {
 public:
  explicit HttpStore(const std::string& url) {
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
    const CURLUcode code =
        curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_ALLOW_SPACE);
    if (code != CURLUE_OK) {
      fail<ValueError>("{} is not a valid URL: {}", without_secrets(url), curl_url_strerror(code));
    }
    const auto part = [&](CURLUPart which) {
      char* text = nullptr;
      curl_url_get(parsed.get(), which, &text, 0);
      const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
      return std::string(text != nullptr ? text : "");
    };
    split_path(part(CURLUPART_PATH));
    if (const std::string query = part(CURLUPART_QUERY); !query.empty()) {
      query_ = '?' + made_valid(query);
    }
    for (const CURLUPart which : {CURLUPART_PATH, CURLUPART_QUERY, CURLUPART_FRAGMENT}) {
      curl_url_set(parsed.get(), which, nullptr, 0);
    }
    origin_ = part(CURLUPART_URL);
    origin_.pop_back();
    shown_origin_ = without_secrets(origin_);
  }

  /// That of the URL which the store was made from.
  [[nodiscard]] std::string first_key() const {
    std::string key;
    for (const PathPart& part : parts_) key = join_key(key, part.name);
    return key;
  }

  [[nodiscard]] StoreTraits traits() const override {
    return {.has_latency = true, .may_refuse = true};
  }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead first) const override {
    check_key(key);
    const auto get = [self = shared_from_this(), key](HttpRequest request) {
      return self->get(key, std::move(request));
    };
    return open_ranged_value(get, describe(key), first, {.inflates = true});
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    throw IoError(fmt::format("cannot list {}: HTTP has no listings", describe(prefix)), ENOTSUP);
  }

  [[nodiscard]] std::string describe(const std::string& key) const override {
    return shown_origin_ + path_of(key);
  }

 private:
  [[nodiscard]] std::string refusal() const override {
    return fmt::format("{} is read-only, as all of HTTP is; write to a path or to s3://",
                       describe(first_key()));
  }

  void split_path(const std::string& path) {
    std::string spelling;
    for (const auto range : std::views::split(std::string_view(path).substr(1), '/')) {
      const std::string_view typed(range.begin(), range.end());
      spelling += '/' + made_valid(typed);
      if (typed.empty()) continue;
      std::string name = percent_decoded(typed);
      if (name.find('/') != std::string::npos || !is_key(name)) name = typed;
      // A "%" that encodes nothing is itself to be encoded.
      if (name == typed && name.find('%') != std::string::npos && percent_decoded(name) == name) {
        spelling = '/' + percent_encoded(name);
      }
      parts_.push_back({std::move(name), std::exchange(spelling, "")});
    }
  }

  [[nodiscard]] std::string path_of(std::string_view key) const {
    std::string path;
    for (const PathPart& part : parts_) {
      if (key.substr(0, key.find('/')) != part.name) break;
      path += part.spelling;
      key.remove_prefix(std::min(key.size(), part.name.size() + 1));
    }
    return key.empty() ? path : path + '/' + percent_encoded(key, "/");
  }

  [[nodiscard]] std::optional<HttpResponse> get(const std::string& key, HttpRequest request) const {
    request.url = origin_ + path_of(key) + query_;
    request.headers = {"Accept-Encoding: identity"};
    const Purpose purpose{"read", describe(key)};
    HttpResponse response = client_.send(request, purpose);
    if (response.status == 404) return std::nullopt;
    if (response.status != 200 && response.status != 206 && response.status != 416) {
      fail_status(purpose, response.status);
    }
    return response;
  }

  HttpClient client_;
  std::string origin_;
  std::string shown_origin_;
  std::vector<PathPart> parts_;
  std::string query_;
};

}  // namespace

StoreAndKey open_http_url(const std::string& url) {
  const auto store = std::make_shared<HttpStore>(url);
  return {store, store->first_key()};
}

}  // namespace chunkwise::internal
