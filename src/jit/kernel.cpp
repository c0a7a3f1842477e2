#include "jit/kernel.hpp"

#include <pthread.h>

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/bytes.hpp"
#include "base/packing.hpp"
#include "graph/user_code.hpp"
#include "jit/compiler.hpp"

namespace chunkwise::internal {

namespace {

/// The most recently used kernels. Each holds a few memory mappings, which the system limits.
/// One that is dropped here is unloaded when its last user ends.
class KernelCache {
 public:
  static KernelCache& instance() {
    static KernelCache* const cache = [] {
      const auto unlock = [] {
        instance().mutex_.unlock();
        instance().compiling_.unlock();
      };
      pthread_atfork([] { std::lock(instance().compiling_, instance().mutex_); }, unlock, unlock);
      return new KernelCache;
    }();
    return *cache;
  }

  template <class Compile>
  Kernel get(std::string key, Compile compile) {
    if (std::optional<Kernel> known = find(key)) return std::move(*known);
    const std::scoped_lock turn(compiling_);
    if (std::optional<Kernel> known = find(key)) return std::move(*known);
    Kernel kernel = compile();
    const std::scoped_lock lock(mutex_);
    recent_.emplace_front(std::move(key), std::move(kernel));
    bytes_ += recent_.front().second.bytes;
    places_.emplace(recent_.front().first, recent_.begin());
    while (recent_.size() > kMostKernels || (bytes_ > kMostBytes && recent_.size() > 1)) {
      bytes_ -= recent_.back().second.bytes;
      places_.erase(recent_.back().first);
      recent_.pop_back();
    }
    return recent_.front().second;
  }

 private:
  static constexpr std::size_t kMostKernels = 1024;
  /// Each kernel that calls a user's function has a copy of that function's tables.
  static constexpr std::size_t kMostBytes = 64 * kMiB;
  using Entries = std::list<std::pair<std::string, Kernel>>;

  std::optional<Kernel> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return {};
    recent_.splice(recent_.begin(), recent_, found->second);
    return recent_.front().second;
  }

  /// Held while a kernel compiles, which does not keep others from those that are there.
  std::mutex compiling_;
  std::mutex mutex_;
  Entries recent_;
  std::size_t bytes_ = 0;
  std::unordered_map<std::string_view, Entries::iterator> places_;
};

}  // namespace

Kernel get_kernel(const Program& program, const KernelForm& form) {
  std::string key = packed_text(program.key(), form.folds_columns, form.uniform_inputs);
  return KernelCache::instance().get(std::move(key), [&] { return compile_kernel(program, form); });
}

Kernel get_block_function(const UserCode& code) {
  return KernelCache::instance().get(code.bitcode->digest + code.symbol,
                                     [&] { return compile_block_function(code); });
}

void prepare_compiler_for_fork() { KernelCache::instance(); }

}  // namespace chunkwise::internal
