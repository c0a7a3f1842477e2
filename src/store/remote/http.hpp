#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

struct HttpRequest {
  std::string method = "GET";
  std::string url{};
  std::vector<std::string> headers{};
  ByteView body{};
  /// Such as "0-99" or "-100". A server may send the whole instead.
  std::string range{};
  /// How many bytes of answer are expected at most. A whole value that is longer goes to a file.
  std::uint64_t expected = 16 * kMiB;
  /// For S3: the XML element that the answer must be. A copy, or the end of an upload in parts, can
  /// fail or break off after its status has been sent.
  std::string_view result{};
  /// If `region` is set, the request is signed for S3 with these keys, and no redirect is followed.
  std::string region{};
  std::string access_key{};
  std::string secret_key{};
};

struct HttpResponse {
  long status = 0;
  /// By their names in lower case.
  std::map<std::string, std::string> headers;
  /// Where a redirect that was not followed leads.
  std::string location;
  /// The body is in `spilled` if that is there.
  Bytes body;
  std::optional<File> spilled;
  std::uint64_t size = 0;

  [[nodiscard]] bool succeeded() const { return status / 100 == 2; }
  [[nodiscard]] std::string header(const std::string& name) const;
  [[nodiscard]] std::string_view text() const;
  /// Adds to the body, which moves to a file once it is longer than `room`.
  void append(ByteView part, std::uint64_t room);
};

/// What a request is for, in the words of a message: "cannot read s3://b/k".
struct Purpose {
  std::string_view verb;
  std::string shown;
};

/// Throws an IoError whose code suits the status.
[[noreturn]] void fail_status(const Purpose& purpose, long status, std::string_view detail = "");

/// Sends requests with the environment's settings at the time that it was made. Thread-safe.
class HttpClient {
 public:
  /// `certificates` is a file of trusted ones, or empty for the usual ones.
  explicit HttpClient(std::string certificates = "");

  /// Tries again after a broken connection, a status such as 503 or 429, and an answer that
  /// `is_passing` picks. Returns the last answer, and throws IoError if there was none.
  HttpResponse send(const HttpRequest& request, const Purpose& purpose,
                    const std::function<bool(const HttpResponse&)>& is_passing = {}) const;

 private:
  class Attempt;

  std::string certificates_;
  long timeout_seconds_;
  long attempts_;
  mutable std::atomic<bool> has_answered_ = false;
};

}  // namespace chunkwise::internal
