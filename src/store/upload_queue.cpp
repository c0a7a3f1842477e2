#include "store/upload_queue.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/bytes.hpp"
#include "base/threads/per_process.hpp"
#include "chunkwise/config.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

/// No more than there are threads in the background, so that reading ahead has the next turn.
constexpr int kMostUploads = 64;

struct AllUploads {
  std::mutex mutex;
  std::condition_variable changed;
  std::atomic<int> queues = 0;
  int count = 0;
  std::int64_t bytes = 0;
};

AllUploads& all_uploads() { return per_process<AllUploads>(); }

}  // namespace

std::int64_t upload_reserve(std::int64_t budget) {
  return all_uploads().queues > 0 ? std::min(budget / 8, 512 * kMiB) : 0;
}

UploadQueue::UploadQueue(const Store& store) {
  if (!store.traits().has_latency) return;
  const std::int64_t budget = config().memory;
  ++all_uploads().queues;
  allowance_ = upload_reserve(budget);
}

UploadQueue::~UploadQueue() {
  if (allowance_ < 0) return;
  AllUploads& all = all_uploads();
  abandoned_ = true;
  std::unique_lock lock(all.mutex);
  all.changed.wait(lock, [&] { return unfinished_ == 0; });
  --all.queues;
}

void UploadQueue::add(std::int64_t bytes, std::function<void()> upload) {
  AllUploads& all = all_uploads();
  if (bytes > allowance_) {
    upload();
    return;
  }
  wait_until([&] {
    if (all.count == kMostUploads || all.bytes + bytes > allowance_) return false;
    run_in_background([this, &all, bytes, job = std::move(upload)]() mutable {
      run(std::exchange(job, nullptr));
      const std::scoped_lock lock(all.mutex);
      --all.count;
      all.bytes -= bytes;
      --unfinished_;
      all.changed.notify_all();
    });
    ++all.count;
    all.bytes += bytes;
    ++unfinished_;
    return true;
  });
}

void UploadQueue::finish() {
  wait_until([&] { return unfinished_ == 0; });
}

void UploadQueue::run(const std::function<void()>& upload) {
  try {
    const StopScope scope([&] {
      if (abandoned_) throw Abandoned{};
    });
    check_stop();
    upload();
  } catch (...) {
    const std::scoped_lock lock(all_uploads().mutex);
    if (!abandoned_.exchange(true)) failure_ = std::current_exception();
  }
}

void UploadQueue::wait_until(const std::function<bool()>& done) {
  AllUploads& all = all_uploads();
  for (;; check_stop()) {
    std::unique_lock lock(all.mutex);
    if (failure_) std::rethrow_exception(failure_);
    if (done()) return;
    all.changed.wait_for(lock, kStopInterval);
  }
}

}  // namespace chunkwise::internal
