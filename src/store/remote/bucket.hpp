#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/threads/mutexes.hpp"
#include "store/remote/aws_settings.hpp"
#include "store/remote/http.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

class Lease;

inline constexpr StoreTraits kBucketTraits{
    .writes = true, .lists = true, .is_shared = true, .has_latency = true, .may_refuse = true};

/// S3's operations on one bucket. Thread-safe. Failures throw IoError.
class Bucket : public std::enable_shared_from_this<Bucket> {
 public:
  using Query = std::map<std::string, std::string>;

  struct Listing {
    /// Both are without the prefix.
    std::vector<ListedKey> keys;
    std::vector<std::string> folders;
  };

  struct DatedKey {
    std::string key;
    std::uint64_t size;
    /// By the server's clock. Zero if the server does not tell.
    std::chrono::seconds age;
  };

  /// Set for a write that must not come between another writer's reading and writing of the key.
  /// It is the text from `condition_for`, or "" if the key may be anything.
  using Condition = std::optional<std::string>;

  /// The header which asks that a key still has this value, or with null that it is still absent.
  static std::string condition_for(const Value* value);

  enum class Service : std::uint8_t { S3, Google };

  Bucket(std::string name, AwsSettings settings, Service service = Service::S3);

  [[nodiscard]] std::string describe(const std::string& key) const;
  [[nodiscard]] std::string identify(const std::string& key) const;

  [[nodiscard]] std::unique_ptr<Value> open(const std::string& key, FirstRead first,
                                            bool is_guarded = false) const;
  void put(const std::string& key, ByteView bytes) const;
  /// Sends a long value in parts, as it comes. Its commit may throw as `call_if` does.
  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& key,
                                               Condition condition = {}) const;
  void copy(const ListedKey& from, const std::string& to) const;
  void remove(const std::string& key) const;
  /// Drops the parts of uploads below `prefix` that were never completed.
  void abort_uploads(const std::string& prefix) const;

  /// What is below `prefix`: with `deep` all keys, and else the next parts. Keys that `check_key`
  /// refuses are left out. It may stop once it has `enough`.
  [[nodiscard]] Listing list(const std::string& prefix, bool deep,
                             std::size_t enough = SIZE_MAX) const;

  /// The first page of the whole keys that begin with `start`, which may end within a name.
  [[nodiscard]] std::vector<DatedKey> keys_starting(const std::string& start) const;

  /// Throws unless the request succeeds.
  HttpResponse call(const HttpRequest& request, const std::string& key, const Query& query,
                    const Purpose& purpose) const;

  /// The same for a write, and throws Conflict unless `condition` holds. On a server that has no
  /// conditional requests, writers take turns at the key.
  void call_if(const Condition& condition, const HttpRequest& request, const std::string& key,
               const Query& query, const Purpose& purpose) const;

  /// For as long as the lease lasts, it is checked before each write.
  void note_lease(const std::shared_ptr<Lease>& lease) const;
  /// Those that have been noted, and that this process still holds.
  [[nodiscard]] std::vector<std::shared_ptr<Lease>> leases() const;

 private:
  enum class Conditions : std::uint8_t { Unknown, Honoured, Lacking };

  static bool is_done(const HttpRequest& request, const HttpResponse& response);
  static bool is_conflict(const HttpResponse& response);

  void check_leases(const std::string& key) const;
  /// Asks the server once, beside `key`.
  bool honours_conditions(const std::string& key) const;
  HttpResponse send(const HttpRequest& request, const std::string& key, const Query& query,
                    const Purpose& purpose) const;
  HttpResponse send_to_region(HttpRequest request, const std::string& target,
                              const std::string& region, const Purpose& purpose) const;
  [[noreturn]] void fail_answer(const HttpResponse& response, const Purpose& purpose) const;

  std::string name_;
  AwsSettings settings_;
  Service service_;
  HttpClient client_;
  mutable BriefMutex mutex_;
  /// The bucket's own, once S3 has named it.
  mutable std::string region_;
  mutable std::vector<std::weak_ptr<Lease>> leases_;
  mutable TurnMutex asking_;
  mutable std::atomic<Conditions> conditions_ = Conditions::Unknown;
};

using BucketPtr = std::shared_ptr<const Bucket>;

}  // namespace chunkwise::internal
