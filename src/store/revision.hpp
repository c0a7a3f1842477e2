#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "store/claim.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

/// Another process has written a guarded key.
struct Conflict {};

/// What a `Store` also is if other processes may write to it.
class SharedStore {
 public:
  virtual ~SharedStore() = default;

  /// The same store, for one short change of `keys`. It keeps other guards of them waiting, or else
  /// throws Conflict rather than write a key that has changed since it was opened.
  [[nodiscard]] virtual StorePtr guarding(const std::vector<std::string>& keys) = 0;

  /// Keeps other holders of `prefix` waiting for as long as the pointer lasts, if the store can.
  [[nodiscard]] virtual std::shared_ptr<void> hold(const std::string& /*prefix*/) { return {}; }

  /// Waits until the request conflicts with no other claim below `prefix`.
  [[nodiscard]] virtual std::unique_ptr<Claim> claim(const std::string& prefix,
                                                     const ClaimRequest& request) = 0;

  /// Puts back what was below `prefix`, if a crash has cut its replacement short and the store can.
  virtual void recover(const std::string& /*prefix*/) const {}
};

/// Has `change` read and rewrite some of `keys` through the store that it is given, so that it
/// undoes no other revision. It may be called again, also after it has taken effect.
void revise(const StorePtr& store, const std::vector<std::string>& keys,
            const std::function<void(const StorePtr&)>& change);

/// `SharedStore::hold`, for any store.
std::shared_ptr<void> hold_prefix(Store& store, const std::string& prefix);

/// `SharedStore::claim`, for any store. Null for one that is not shared.
std::unique_ptr<Claim> claim_below(Store& store, const std::string& prefix,
                                   const ClaimRequest& request);

/// `SharedStore::recover`, for any store.
void recover_prefix(const Store& store, const std::string& prefix);

}  // namespace chunkwise::internal
