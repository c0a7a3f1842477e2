#pragma once

#include <string>

#include "store/store.hpp"

namespace chunkwise::internal {

/// The next value of a remote key, which never replaces what another writer has put there since
/// this object was made.
class GuardedPut {
 public:
  GuardedPut(StorePtr store, std::string key);

  /// Unless `replace` is set, throws IoError (EEXIST) if the key has a value. Otherwise throws
  /// StaleError if its value has changed.
  void commit(ByteView bytes, bool replace) const;

 private:
  [[nodiscard]] bool is_stored(ByteView bytes) const;

  StorePtr store_;
  std::string key_;
  StorePtr guarded_;
  bool had_value_;
};

}  // namespace chunkwise::internal
