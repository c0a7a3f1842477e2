#pragma once

#include <functional>

#include "base/scratch.hpp"

namespace chunkwise::internal {

/// Calls `work(number, scratch)` on up to `count` threads and waits for them. Number 0 runs on the
/// caller, which then calls `while_waiting` about every 50 ms. Other numbers may never run, if the
/// pool is busy or the system gives no more threads, so workers must share a queue of tasks.
/// Neither function may throw. Any thread may call this, also from inside `work` or after a fork.
void run_workers(int count, const std::function<void(int, Scratch&)>& work,
                 const std::function<void()>& while_waiting);

}  // namespace chunkwise::internal
