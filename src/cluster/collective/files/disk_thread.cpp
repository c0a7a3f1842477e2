#include "cluster/collective/files/disk_thread.hpp"

#include <utility>

#include "store/background.hpp"

namespace chunkwise::internal::inline collective {

void DiskThread::push(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  const bool was_idle = tasks_.empty();
  try {
    tasks_.push_back(std::move(task));
    if (was_idle) run_in_background([this] { work(); });
  } catch (...) {
    if (was_idle) tasks_.clear();
    error_ = std::current_exception();
  }
}

bool DiskThread::idle() const {
  const std::scoped_lock lock(mutex_);
  return tasks_.empty();
}

bool DiskThread::failed() const {
  const std::scoped_lock lock(mutex_);
  return error_ != nullptr;
}

std::exception_ptr DiskThread::drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return tasks_.empty(); });
  return std::exchange(error_, nullptr);
}

void DiskThread::work() {
  std::unique_lock lock(mutex_);
  while (!tasks_.empty()) {
    std::function<void()> task = std::move(tasks_.front());
    std::exception_ptr error = error_;
    lock.unlock();
    try {
      if (!error) task();
    } catch (...) {
      error = std::current_exception();
    }
    task = nullptr;
    lock.lock();
    if (!error_) error_ = error;
    tasks_.pop_front();
  }
  changed_.notify_all();
}

}  // namespace chunkwise::internal::inline collective
