#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "store/remote/bucket.hpp"

namespace chunkwise::internal {

/// The key of a lease that has not been renewed for this long is that of a killed process.
inline constexpr std::chrono::seconds kDeadLeaseAge{30};

/// Tells the leases of living writers from those of killed ones, by their age and by looking at
/// them again and again.
class LeaseWatch {
 public:
  /// `shown` names what the leases are on.
  explicit LeaseWatch(std::string shown) : shown_(std::move(shown)) {}

  /// For the key of a lease that this process has ended but failed to remove. It need not wait
  /// for that one to age.
  static void note_dead(const std::string& key);

  /// Unless it `is_patient`, it throws StaleError if the key has been renewed since its last look.
  bool is_alive(const Bucket::DatedKey& key, bool is_patient);
  bool any_alive(const std::vector<Bucket::DatedKey>& keys, bool is_patient);

  /// Longer each time, and spread so that writers who met do not meet again.
  void pause();

 private:
  using Clock = std::chrono::steady_clock;

  struct Sighting {
    std::uint64_t size;
    Clock::time_point since;
  };

  std::string shown_;
  std::map<std::string, Sighting> seen_;
  int pauses_ = 0;
};

}  // namespace chunkwise::internal
