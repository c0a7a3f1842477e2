#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/mutexes.hpp"
#include "store/remote/aws_settings.hpp"
#include "store/remote/http.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

/// S3's operations on one bucket. Thread-safe. Failures throw IoError.
class Bucket : public std::enable_shared_from_this<Bucket> {
 public:
  using Query = std::map<std::string, std::string>;

  struct Listing {
    /// Both are without the prefix.
    std::vector<ListedKey> keys;
    std::vector<std::string> folders;
  };

  Bucket(std::string name, AwsSettings settings);

  [[nodiscard]] std::string describe(const std::string& key) const;
  [[nodiscard]] std::string identify(const std::string& key) const;

  [[nodiscard]] std::unique_ptr<Value> open(const std::string& key, FirstRead first) const;
  void put(const std::string& key, ByteView bytes) const;
  /// Sends a long value in parts, as it comes. `condition` is as for `call_if`.
  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key,
                                               std::string condition = "") const;
  void copy(const ListedKey& from, const std::string& to) const;
  void remove(const std::string& key) const;

  /// What is below `prefix`: with `deep` all keys, and else the next parts. Keys that `check_key`
  /// refuses are left out. It may stop once it has `enough`.
  [[nodiscard]] Listing list(const std::string& prefix, bool deep,
                             std::size_t enough = SIZE_MAX) const;

  /// Throws unless the request succeeds.
  HttpResponse call(const HttpRequest& request, const std::string& key, const Query& query,
                    const Purpose& purpose) const;

  /// The same, and throws Conflict unless the header `condition` holds or is empty.
  void call_if(const std::string& condition, const HttpRequest& request, const std::string& key,
               const Query& query, const Purpose& purpose) const;

 private:
  HttpResponse send(const HttpRequest& request, const std::string& key, const Query& query,
                    const Purpose& purpose) const;
  HttpResponse send_to_region(HttpRequest request, const std::string& target,
                              const std::string& region, const Purpose& purpose) const;
  [[noreturn]] void fail_answer(const HttpResponse& response, const Purpose& purpose) const;

  std::string name_;
  AwsSettings settings_;
  HttpClient client_;
  mutable BriefMutex mutex_;
  /// The bucket's own, once S3 has named it.
  mutable std::string region_;
};

using BucketPtr = std::shared_ptr<const Bucket>;

}  // namespace chunkwise::internal
