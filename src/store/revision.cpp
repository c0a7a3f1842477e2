#include "store/revision.hpp"

#include <algorithm>
#include <cerrno>
#include <random>

#include "base/fail.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

void revise(const StorePtr& store, const std::vector<std::string>& keys,
            const std::function<void(const StorePtr&)>& change) {
  constexpr int kMostTries = 100;
  auto* shared = dynamic_cast<SharedStore*>(store.get());
  for (int tries = 0; tries < kMostTries; ++tries) {
    try {
      change(shared != nullptr ? shared->guarding(keys) : store);
      return;
    } catch (const Conflict&) {
      // Spread out, so that those who have lost do not meet again.
      std::random_device device;
      sleep_or_stop(std::chrono::milliseconds(device() % (8U << std::min(tries, 8))));
    }
  }
  throw IoError(fmt::format("cannot write {}: it has changed each time between reading and writing",
                            store->describe(keys.front())),
                EBUSY);
}

std::shared_ptr<void> hold_prefix(Store& store, const std::string& prefix) {
  auto* shared = dynamic_cast<SharedStore*>(&store);
  return shared != nullptr ? shared->hold(prefix) : nullptr;
}

std::unique_ptr<Claim> claim_below(Store& store, const std::string& prefix,
                                   const ClaimRequest& request) {
  auto* shared = dynamic_cast<SharedStore*>(&store);
  return shared != nullptr ? shared->claim(prefix, request) : nullptr;
}

void recover_prefix(const Store& store, const std::string& prefix) {
  if (const auto* shared = dynamic_cast<const SharedStore*>(&store)) shared->recover(prefix);
}

}  // namespace chunkwise::internal
