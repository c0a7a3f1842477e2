#include "store/remote/bucket.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "store/remote/ranged_value.hpp"
#include "store/remote/text.hpp"
#include "store/remote/xml.hpp"

namespace chunkwise::internal {

namespace {

/// S3's word for what went wrong. Its longer message may quote keys and tokens.
std::string error_code(const HttpResponse& response) {
  const std::string code = XmlTexts(response.text()).first("/Error/Code");
  return is_plain_name(code, ".") && code.size() < 64 ? code : "";
}

/// `modified` is a time in a listing, and `date` the header that came with it.
std::chrono::seconds age_of(const std::string& modified, const std::string& date) {
  std::tm fields{};
  const std::time_t now = curl_getdate(date.c_str(), nullptr);
  if (now < 0 || strptime(modified.c_str(), "%Y-%m-%dT%H:%M:%S", &fields) == nullptr) return {};
  return std::chrono::seconds(now - timegm(&fields));
}

[[noreturn]] void fail_listing(const Purpose& purpose) {
  throw IoError(fmt::format("cannot list {}: the answer is not an S3 listing", purpose.shown),
                EPROTO);
}

}  // namespace

bool Bucket::is_done(const HttpRequest& request, const HttpResponse& response) {
  if (!response.succeeded()) return false;
  if (request.result.empty()) return request.method == "GET" || error_code(response).empty();
  return !XmlTexts(response.text()).all(fmt::format("/{}", request.result)).empty();
}

bool Bucket::is_conflict(const HttpResponse& response) {
  const std::string code = error_code(response);
  // An upload is gone if an earlier try has completed it, whose answer was lost.
  return response.status == 412 || code == "PreconditionFailed" ||
         code == "ConditionalRequestConflict" || code == "NoSuchKey" || code == "NoSuchUpload";
}

Bucket::Bucket(std::string name, AwsSettings settings, Service service)
    : name_(std::move(name)),
      settings_(std::move(settings)),
      service_(service),
      client_(settings_.certificates),
      region_(settings_.region) {}

std::string Bucket::describe(const std::string& key) const {
  return join_key((service_ == Service::Google ? "gs://" : "s3://") + name_, key);
}

std::string Bucket::identify(const std::string& key) const {
  return settings_.endpoint + ' ' + describe(key);
}

std::unique_ptr<Value> Bucket::open(const std::string& key, FirstRead first,
                                    bool is_guarded) const {
  const auto get = [self = shared_from_this(),
                    key](const HttpRequest& request) -> std::optional<HttpResponse> {
    const Purpose purpose{"read", self->describe(key)};
    HttpResponse response = self->send(request, key, {}, purpose);
    if (response.status == 200 || response.status == 206 || response.status == 416) return response;
    const std::string code = error_code(response);
    // Emulators of Google's service send no code.
    const bool is_absent = code == "NoSuchKey" || (code.empty() && self->service_ != Service::S3);
    if (response.status == 404 && is_absent) return std::nullopt;
    self->fail_answer(response, purpose);
  };
  // S3's own clients give an object as it is stored, whatever its Content-Encoding.
  return open_ranged_value(get, describe(key), first,
                           {.is_guarded = is_guarded, .inflates = service_ != Service::S3});
}

void Bucket::put(const std::string& key, ByteView bytes) const {
  check_leases(key);
  call({.method = "PUT", .body = bytes}, key, {}, {"write", describe(key)});
}

void Bucket::copy(const ListedKey& from, const std::string& to) const {
  // S3 copies up to 5 GB in one request, but may be silent meanwhile.
  if (from.size <= 256 * kMiB) {
    const std::string source = percent_encoded('/' + join_key(name_, from.key), "/");
    check_leases(to);
    call({.method = "PUT",
          .headers = {"x-amz-copy-source: " + source},
          .result = "CopyObjectResult"},
         to, {}, {"write", describe(to)});
    return;
  }
  const std::unique_ptr<Value> value = open(from.key, {1});
  if (!value) fail_io("read", describe(from.key), ENOENT);
  const std::unique_ptr<Upload> copied = upload(to);
  value->for_each_piece(8 * kMiB,
                        [&](std::uint64_t, ByteView piece) { copied->append({&piece, 1}); });
  copied->commit();
}

void Bucket::remove(const std::string& key) const {
  check_leases(key);
  const Purpose purpose{"remove", describe(key)};
  const HttpRequest request{.method = "DELETE"};
  const HttpResponse response = send(request, key, {}, purpose);
  if (!is_done(request, response) && error_code(response) != "NoSuchKey") {
    fail_answer(response, purpose);
  }
}

void Bucket::abort_uploads(const std::string& prefix) const {
  const Purpose purpose{"remove", describe(prefix)};
  const Query query{{"uploads", ""}, {"prefix", prefix.empty() ? "" : prefix + '/'}};
  const XmlTexts page(call({}, "", query, purpose).text());
  const std::vector<std::string> keys = page.all("/ListMultipartUploadsResult/Upload/Key");
  const std::vector<std::string> ids = page.all("/ListMultipartUploadsResult/Upload/UploadId");
  for (std::size_t i = 0; i < std::min(keys.size(), ids.size()); ++i) {
    if (!keys[i].starts_with(query.at("prefix"))) continue;
    call({.method = "DELETE"}, keys[i], {{"uploadId", ids[i]}}, purpose);
  }
}

Bucket::Listing Bucket::list(const std::string& prefix, bool deep, std::size_t enough) const {
  const std::string start = prefix.empty() ? "" : prefix + '/';
  const Purpose purpose{"list", describe(prefix)};
  const auto below = [&](const std::string& key) {
    return key.starts_with(start) ? key.substr(start.size()) : "";
  };
  Query query{{"list-type", "2"}, {"prefix", start}};
  if (!deep) query["delimiter"] = "/";
  Listing listing;
  for (std::set<std::string> tokens;;) {
    const XmlTexts page(call({}, "", query, purpose).text());
    const std::vector<std::string> keys = page.all("/ListBucketResult/Contents/Key");
    const std::vector<std::string> sizes = page.all("/ListBucketResult/Contents/Size");
    const bool goes_on = page.first("/ListBucketResult/IsTruncated") == "true";
    const std::string token = page.first("/ListBucketResult/NextContinuationToken");
    if (page.all("/ListBucketResult").empty() || keys.size() != sizes.size() ||
        (goes_on && (token.empty() || !tokens.insert(token).second))) {
      fail_listing(purpose);
    }
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (!is_key(below(keys[i]))) continue;
      listing.keys.push_back({below(keys[i]), parse_number<std::uint64_t>(sizes[i]).value_or(0)});
    }
    for (const std::string& folder : page.all("/ListBucketResult/CommonPrefixes/Prefix")) {
      if (std::string name = parent_key(below(folder)); is_key(name)) {
        listing.folders.push_back(std::move(name));
      }
    }
    if (!goes_on || listing.keys.size() >= enough) return listing;
    query["continuation-token"] = token;
  }
}

std::vector<Bucket::DatedKey> Bucket::keys_starting(const std::string& start) const {
  const Purpose purpose{"list", describe(parent_key(start))};
  const HttpResponse response = call({}, "", {{"list-type", "2"}, {"prefix", start}}, purpose);
  const XmlTexts page(response.text());
  const std::vector<std::string> keys = page.all("/ListBucketResult/Contents/Key");
  const std::vector<std::string> sizes = page.all("/ListBucketResult/Contents/Size");
  std::vector<std::string> times = page.all("/ListBucketResult/Contents/LastModified");
  if (page.all("/ListBucketResult").empty() || keys.size() != sizes.size()) fail_listing(purpose);
  times.resize(keys.size());
  std::vector<DatedKey> found;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!keys[i].starts_with(start)) continue;
    found.push_back({keys[i], parse_number<std::uint64_t>(sizes[i]).value_or(0),
                     age_of(times[i], response.header("date"))});
  }
  return found;
}

HttpResponse Bucket::call(const HttpRequest& request, const std::string& key, const Query& query,
                          const Purpose& purpose) const {
  HttpResponse response = send(request, key, query, purpose);
  if (!is_done(request, response)) fail_answer(response, purpose);
  return response;
}

HttpResponse Bucket::send(const HttpRequest& request, const std::string& key, const Query& query,
                          const Purpose& purpose) const {
  // libcurl signs the URL as it is, so it must be in the canonical form: encoded, and sorted.
  std::string target = '/' + percent_encoded(key, "/");
  char joint = '?';
  for (const auto& [name, value] : query) {
    target += fmt::format("{}{}={}", std::exchange(joint, '&'), name, percent_encoded(value));
  }
  for (bool is_first = true;; is_first = false) {
    std::unique_lock lock(mutex_);
    const std::string region = region_;
    lock.unlock();
    HttpResponse response = send_to_region(request, target, region, purpose);
    if (response.succeeded() || response.status == 404) return response;

    std::string named = response.header("x-amz-bucket-region");
    if (named.empty()) named = XmlTexts(response.text()).first("/Error/Region");
    if (is_first && named != region && is_plain_name(named, "-_")) {
      lock.lock();
      region_ = named;
      continue;
    }
    const bool stays_safe =
        response.location.starts_with("https://") || settings_.endpoint.starts_with("http://");
    if (response.location.empty() || request.method != "GET" || !stays_safe) return response;
    // Wherever it leads gets no signature and no token.
    return client_.send(
        {.url = response.location, .range = request.range, .expected = request.expected}, purpose);
  }
}

HttpResponse Bucket::send_to_region(HttpRequest request, const std::string& target,
                                    const std::string& region, const Purpose& purpose) const {
  request.url = bucket_url(settings_.endpoint, region, name_) + target;
  if (!settings_.access_key.empty()) {
    request.region = region;
    request.access_key = settings_.access_key;
    request.secret_key = settings_.secret_key;
    request.headers.emplace_back("x-amz-content-sha256: UNSIGNED-PAYLOAD");
    if (!settings_.session_token.empty()) {
      request.headers.push_back("x-amz-security-token: " + settings_.session_token);
    }
  }
  return client_.send(request, purpose, [&](const HttpResponse& response) {
    if (response.succeeded()) return !is_done(request, response) && !is_conflict(response);
    return response.status == 400 && error_code(response) == "RequestTimeout";
  });
}

void Bucket::fail_answer(const HttpResponse& response, const Purpose& purpose) const {
  const std::string code = error_code(response);
  std::string detail = code.empty() ? "" : " (" + code + ')';
  if (response.succeeded() && code.empty()) detail = ", but without the result";
  if (service_ == Service::Google) {
    if (response.status == 401 || response.status == 403) {
      detail += "; gs:// is read without credentials, unless Python's storage_options= gives them";
    }
  } else if (response.status == 403 && settings_.access_key.empty()) {
    detail += "; the request was anonymous, since no AWS keys were given";
  }
  fail_status(purpose, response.status, detail);
}

}  // namespace chunkwise::internal
