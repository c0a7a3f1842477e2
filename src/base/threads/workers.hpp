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

/// Calls `work(number, scratch)` with each number below `count`, on up to `threads` workers. The
/// first exception stops the rest and is rethrown.
void for_each_on_workers(std::size_t count, int threads,
                         const std::function<void(std::size_t, Scratch&)>& work);

/// Starts a detached thread that leaves signals to the program's own threads.
void start_service_thread(std::function<void()> body);

}  // namespace chunkwise::internal
