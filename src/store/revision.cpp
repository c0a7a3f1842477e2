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
  for (int tries = 0; tries < kMostTries; ++tries) {
    try {
      const StorePtr guarded = store->guarding(keys);
      change(guarded ? guarded : store);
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

}  // namespace chunkwise::internal
