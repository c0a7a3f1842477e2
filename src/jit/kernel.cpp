#include "jit/kernel.hpp"

#include <pthread.h>

#include <list>
#include <mutex>
#include <string>
#include <unordered_map>

#include "jit/compiler.hpp"

namespace chunkwise::internal {

namespace {

/// The most recently used kernels. Each holds a few memory mappings, which the system limits.
class KernelCache {
 public:
  static KernelCache& instance() {
    static KernelCache* const cache = [] {
      const auto unlock = [] { instance().mutex_.unlock(); };
      pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
      return new KernelCache;
    }();
    return *cache;
  }

  Kernel get(const Program& program, const KernelForm& form) {
    constexpr std::size_t kCapacity = 2048;
    std::string key = program.key();
    key.push_back(form.folds_columns ? 'c' : 'r');
    key += std::to_string(form.uniform_inputs);

    const std::scoped_lock lock(mutex_);
    if (const auto found = places_.find(key); found != places_.end()) {
      recent_.splice(recent_.begin(), recent_, found->second);
      return recent_.front().second;
    }
    recent_.emplace_front(std::move(key), compile_kernel(program, form));
    places_.emplace(recent_.front().first, recent_.begin());
    if (recent_.size() > kCapacity) {
      places_.erase(recent_.back().first);
      recent_.pop_back();
    }
    return recent_.front().second;
  }

 private:
  using Entries = std::list<std::pair<std::string, Kernel>>;

  std::mutex mutex_;
  Entries recent_;
  std::unordered_map<std::string_view, Entries::iterator> places_;
};

}  // namespace

Kernel get_kernel(const Program& program, const KernelForm& form) {
  return KernelCache::instance().get(program, form);
}

}  // namespace chunkwise::internal
