#include "store/remote/http.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <random>
#include <utility>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "chunkwise/config.hpp"
#include "store/background.hpp"
#include "store/files/local_path.hpp"
#include "store/remote/text.hpp"
#include "store/remote/transport.hpp"

namespace chunkwise::internal {

namespace {

/// A libcurl that came in a wheel looks where the system that built it keeps its certificates.
/// Returns this system's file if that one is absent, and else nothing.
std::string other_systems_certificates() {
  const char* built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
  if (built_in == nullptr || access(built_in, F_OK) == 0) return "";
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, F_OK) == 0) return path;
  }
  return "";
}

using std::chrono::milliseconds;

/// For a server that has never answered, and after time-outs, which take long each.
constexpr long kFewAttempts = 3;
/// Room for an error page, or for a short value that is sent whole.
constexpr std::uint64_t kSlackBytes = 256 * kKiB;

long setting(const char* name, long otherwise) {
  const std::string text = environment_text(name);
  if (text.empty()) return otherwise;
  const std::uint64_t number = parse_number<std::uint64_t>(text).value_or(0);
  if (number < 1 || number > 86400) {
    fail<ValueError>("{} must be a whole number from 1 to 86400, not '{}'", name, text);
  }
  return static_cast<long>(number);
}

bool is_passing_status(long status) {
  return status == 408 || status == 429 || (status / 100 == 5 && status != 501 && status != 505);
}

/// The errno value for a failure that may pass; else 0.
int passing_failure(CURLcode code) {
  constexpr std::array kBrokenOff = {CURLE_GOT_NOTHING, CURLE_PARTIAL_FILE,      CURLE_RECV_ERROR,
                                     CURLE_SEND_ERROR,  CURLE_SSL_CONNECT_ERROR, CURLE_HTTP2,
                                     CURLE_HTTP2_STREAM};
  if (code == CURLE_OPERATION_TIMEDOUT) return ETIMEDOUT;
  if (code == CURLE_COULDNT_CONNECT) return ECONNREFUSED;
  if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY)
    return EHOSTUNREACH;
  return std::ranges::count(kBrokenOff, code) != 0 ? ECONNRESET : 0;
}

/// Doubles each time, and is spread so that requests which failed together do not return together.
milliseconds pause_after(long attempt, const HttpResponse& response) {
  const long longest = 100L << std::min(attempt - 1, 7L);
  std::random_device device;
  const milliseconds spread(std::uniform_int_distribution(longest / 2, longest)(device));
  const std::uint64_t asked =
      parse_number<std::uint64_t>(response.header("retry-after")).value_or(0);
  return std::max(spread, milliseconds(1000 * std::min<std::uint64_t>(asked, 60)));
}

}  // namespace

/// One try at a request.
class HttpClient::Attempt {
 public:
  Attempt(const HttpClient& client, const HttpRequest& request) : request_(request) {
    if (!handle_) throw std::bad_alloc();
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_NOSIGNAL, 1L);
    // Or breaking off would wait for a name to be resolved.
    set(CURLOPT_QUICK_EXIT, 1L);
    set(CURLOPT_USERAGENT, fmt::format("chunkwise/{}", version()).c_str());
    set(CURLOPT_BUFFERSIZE, 128L * kKiB);
    set(CURLOPT_CONNECTTIMEOUT, client.timeout_seconds_);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, client.timeout_seconds_);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    // With a folder of certificates too, libcurl would load the file anew for each connection.
    set(CURLOPT_CAPATH, nullptr);
    if (!client.certificates_.empty()) set(CURLOPT_CAINFO, client.certificates_.c_str());
    set(CURLOPT_HEADERFUNCTION, &receive<&Attempt::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &receive<&Attempt::take_body>);
    set(CURLOPT_WRITEDATA, this);
    set_content();
    set_authority();
  }

  CURLcode run(const Purpose& purpose) {
    const CURLcode code = run_transfer(handle_.get());
    if (failure_) std::rethrow_exception(failure_);
    if (is_too_long_ && response.succeeded()) {
      throw IoError(fmt::format("cannot {} {}: the server sent more than was asked for",
                                purpose.verb, purpose.shown),
                    EPROTO);
    }
    char* location = nullptr;
    curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_URL, &location);
    if (location != nullptr) response.location = location;
    return is_too_long_ ? CURLE_OK : code;
  }

  HttpResponse response;

 private:
  template <class Setting>
  void set(CURLoption option, Setting value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  void add_header(const std::string& line) {
    curl_slist* longer = curl_slist_append(headers_.get(), line.c_str());
    if (longer == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(longer);
  }

  void set_content() {
    for (const std::string& line : request_.headers) add_header(line);
    if (!request_.range.empty()) set(CURLOPT_RANGE, request_.range.c_str());
    if (request_.method != "GET") set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "PUT" || request_.method == "POST") {
      add_header("Content-Type: application/octet-stream");
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS,
          request_.body.empty() ? "" : reinterpret_cast<const char*>(request_.body.data()));
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void set_authority() {
    if (!request_.region.empty()) {
      set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", request_.region).c_str());
      set(CURLOPT_USERNAME, request_.access_key.c_str());
      set(CURLOPT_PASSWORD, request_.secret_key.c_str());
    } else if (request_.method == "GET") {
      // libcurl sends a URL's password only to its own scheme, host and port.
      set(CURLOPT_FOLLOWLOCATION, 1L);
      set(CURLOPT_MAXREDIRS, 10L);
      set(CURLOPT_REDIR_PROTOCOLS_STR, request_.url.starts_with("https") ? "https" : "http,https");
    }
  }

  template <bool (Attempt::*kTake)(std::string_view)>
  static std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* state) {
    auto* attempt = static_cast<Attempt*>(state);
    try {
      if ((attempt->*kTake)({data, size})) return size;
    } catch (const std::exception&) {
      attempt->failure_ = std::current_exception();
    }
    return CURL_WRITEFUNC_ERROR;
  }

  bool take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      response.headers.clear();
      response.status = static_cast<long>(
          parse_number<std::uint64_t>(line.substr(line.find(' ') + 1, 3)).value_or(0));
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      response.headers[lowered(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
    }
    return response.headers.size() < 1000;
  }

  bool take_body(std::string_view text) {
    const ByteView part = std::as_bytes(std::span(text));
    const std::uint64_t room = kSlackBytes + (response.succeeded() ? request_.expected : 0);
    if (response.size == 0) {
      const std::uint64_t length =
          parse_number<std::uint64_t>(response.header("content-length")).value_or(0);
      if (length <= room) response.body.reserve(length);
    }
    if (!response.spilled && response.size + part.size() > room) {
      is_too_long_ = response.status != 200 || request_.range.empty();
      if (is_too_long_) return false;
    }
    response.append(part, room);
    return true;
  }

  const HttpRequest& request_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
  std::exception_ptr failure_;
  bool is_too_long_ = false;
};

HttpClient::HttpClient(std::string certificates)
    : certificates_(std::move(certificates)),
      timeout_seconds_(setting("CHUNKWISE_HTTP_TIMEOUT", 30)),
      attempts_(setting("CHUNKWISE_HTTP_ATTEMPTS", 8)) {
  start_curl();
  for (const char* name : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (certificates_.empty()) certificates_ = environment_text(name);
  }
  if (certificates_.empty()) certificates_ = other_systems_certificates();
}

HttpResponse HttpClient::send(const HttpRequest& request, const Purpose& purpose,
                              const std::function<bool(const HttpResponse&)>& is_passing) const {
  for (long number = 1;; ++number) {
    check_stop();
    Attempt attempt(*this, request);
    const CURLcode code = attempt.run(purpose);
    HttpResponse& response = attempt.response;
    if (response.status != 0) has_answered_ = true;
    if (code == CURLE_OK) {
      const bool may_pass =
          is_passing_status(response.status) || (is_passing && is_passing(response));
      if (!may_pass || number >= attempts_) return std::move(response);
    } else if (const int cause = passing_failure(code);
               cause == 0 || number >= attempts_ ||
               (number >= kFewAttempts && (cause == ETIMEDOUT || !has_answered_))) {
      // libcurl's longer message may quote the URL.
      const bool refused_redirect = code == CURLE_UNSUPPORTED_PROTOCOL && response.status != 0;
      throw IoError(fmt::format("cannot {} {}: {}", purpose.verb, purpose.shown,
                                refused_redirect ? "it redirects to a less safe kind of URL"
                                                 : curl_easy_strerror(code)),
                    cause != 0 ? cause : EIO);
    }
    sleep_or_stop(pause_after(number, response));
  }
}

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

std::string_view HttpResponse::text() const { return as_text(body); }

void HttpResponse::append(ByteView part, std::uint64_t room) {
  if (!spilled && size + part.size() > room) {
    const Bytes start = std::exchange(body, {});
    spilled.emplace(File::nameless(temporary_root())).write(0, {{ByteView(start)}});
  }
  if (spilled) {
    spilled->write(size, {&part, 1});
  } else {
    body.insert(body.end(), part.begin(), part.end());
  }
  size += part.size();
}

void fail_status(const Purpose& purpose, long status, std::string_view detail) {
  int code = EIO;
  if (status / 100 == 4 && !is_passing_status(status)) code = EINVAL;
  if (status == 401 || status == 403) code = EACCES;
  if (status == 404) code = ENOENT;
  throw IoError(fmt::format("cannot {} {}: the server answered with status {}{}", purpose.verb,
                            purpose.shown, status, detail),
                code);
}

}  // namespace chunkwise::internal
