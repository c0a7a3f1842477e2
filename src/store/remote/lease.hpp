#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "store/claim.hpp"
#include "store/remote/bucket.hpp"

namespace chunkwise::internal {

/// How the names of the keys of leases begin. They belong to no array or group.
inline constexpr std::string_view kLeasePrefix = ".chunkwise-lease~";

bool is_lease_key(std::string_view key);

/// A lock among the processes that write to a bucket. It needs no conditional requests: a writer
/// puts a key of its own, and has the lease if a listing then shows no rival's. A thread renews
/// that key for as long as this object lasts, and a key that is no longer renewed counts as that of
/// a killed process. Thread-safe.
///
/// Whoever meets a lease on a folder waits for a brief or a killed holder, and throws StaleError if
/// the holder stays at work.
class Lease final : public Claim {
 public:
  /// For replacing or removing all that lies below `folder`. Its rivals are such leases on that
  /// folder and on those above.
  static std::shared_ptr<Lease> on_folder(const BucketPtr& bucket, const std::string& folder);

  /// For `Store::claim`. It covers all numbers from the request's first to its last. It has
  /// the same rivals, and waits for conflicting claims however long they last. It is null
  /// if the request has no numbers.
  static std::shared_ptr<Lease> on_numbers(const BucketPtr& bucket, const std::string& folder,
                                           const ClaimRequest& request);

  /// For one write of a key. It waits for other such leases on that key.
  static std::shared_ptr<Lease> on_key(const BucketPtr& bucket, const std::string& key);

  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() override;

  [[nodiscard]] bool holds() const override;
  [[nodiscard]] bool follows_crash() const override;

  /// To be called before a write. If the key lies below the lease's folder, throws StaleError if
  /// this process has stood still for so long that another has taken the lease.
  void check_before_writing(const std::string& key) const;

  /// False in the child of a fork.
  [[nodiscard]] bool is_of_this_process() const;

  /// All keys below the folder but those of leases, once no other writer holds a lease there.
  /// Waits for those, or throws, as for a lease on a folder.
  [[nodiscard]] std::vector<ListedKey> keys_below() const;

 private:
  struct Terms;
  struct State;

  explicit Lease(std::shared_ptr<State> state);
  static std::shared_ptr<Lease> take(const BucketPtr& bucket, const std::string& folder,
                                     const Terms& terms);

  std::shared_ptr<State> state_;
};

}  // namespace chunkwise::internal
