#pragma once

#include <pthread.h>

namespace chunkwise::internal {

/// This process's one `T`, for what owns threads or connections. The child of a fork can use
/// neither, and gets a new one. It is never destroyed, since threads may outlive static objects.
template <class T>
T& per_process() {
  static T* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { instance = new T; });
    return new T;
  }();
  return *instance;
}

}  // namespace chunkwise::internal
