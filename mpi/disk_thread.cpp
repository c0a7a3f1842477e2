#include "disk_thread.hpp"

#include <utility>

namespace chunkwise::internal::inline collective {

DiskThread::~DiskThread() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void DiskThread::push(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    try {
      if (!thread_.joinable()) thread_ = std::thread([this] { work(); });
      tasks_.push_back(std::move(task));
    } catch (...) {
      error_ = std::current_exception();
    }
  }
  changed_.notify_all();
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
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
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
    changed_.notify_all();
  }
}

}  // namespace chunkwise::internal::inline collective
