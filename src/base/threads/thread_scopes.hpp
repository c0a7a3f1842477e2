#pragma once

#include "chunkwise/scopes.hpp"

namespace chunkwise::internal {

/// The innermost scopes of a thread, each null if there is none. `run_workers` lends the caller's
/// to its workers.
struct ThreadScopes {
  const Config* config = nullptr;
  StringKeeper* strings = nullptr;
};

inline ThreadScopes& thread_scopes() {
  thread_local ThreadScopes scopes;
  return scopes;
}

}  // namespace chunkwise::internal
