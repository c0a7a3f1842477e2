#include "store/remote/transport.hpp"

#include <future>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/threads/per_process.hpp"
#include "base/threads/workers.hpp"
#include "chunkwise/error.hpp"
#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

class Transport {
 public:
  std::future<CURLcode> add(CURL* transfer) {
    const std::scoped_lock lock(mutex_);
    if (multi_ == nullptr) start();
    added_.emplace_back(transfer, std::promise<CURLcode>());
    curl_multi_wakeup(multi_);
    return added_.back().second.get_future();
  }

  void break_off(CURL* transfer, const std::future<CURLcode>& result) {
    std::unique_lock lock(mutex_);
    broken_off_.push_back(transfer);
    curl_multi_wakeup(multi_);
    lock.unlock();
    result.wait();
    // It may have ended by itself, and the next transfer may get its address.
    lock.lock();
    std::erase(broken_off_, transfer);
  }

 private:
  void start() {
    CURLM* multi = curl_multi_init();
    if (multi == nullptr) throw std::bad_alloc();
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, 128L);
    start_service_thread([this] { serve(); });
    multi_ = multi;
  }

  [[noreturn]] void serve() {
    for (;;) {
      take_orders();
      int count = 0;
      curl_multi_perform(multi_, &count);
      while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
        if (message->msg == CURLMSG_DONE) end(message->easy_handle, message->data.result);
      }
      curl_multi_poll(multi_, nullptr, 0, running_.empty() ? 3'600'000 : 1000, nullptr);
    }
  }

  void take_orders() {
    const std::scoped_lock lock(mutex_);
    for (auto& [transfer, result] : std::exchange(added_, {})) {
      running_.emplace(transfer, std::move(result));
      if (curl_multi_add_handle(multi_, transfer) != CURLM_OK) end(transfer, CURLE_FAILED_INIT);
    }
    for (CURL* transfer : std::exchange(broken_off_, {})) end(transfer, CURLE_ABORTED_BY_CALLBACK);
  }

  void end(CURL* transfer, CURLcode code) {
    auto found = running_.extract(transfer);
    if (!found) return;
    curl_multi_remove_handle(multi_, transfer);
    found.mapped().set_value(code);
  }

  std::mutex mutex_;
  CURLM* multi_ = nullptr;
  std::vector<std::pair<CURL*, std::promise<CURLcode>>> added_;
  std::vector<CURL*> broken_off_;
  /// Only the serving thread uses this.
  std::map<CURL*, std::promise<CURLcode>> running_;
};

}  // namespace

void start_curl() {
  static const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (code != CURLE_OK) throw Error(std::string("libcurl: ") + curl_easy_strerror(code));
}

CURLcode run_transfer(CURL* transfer) {
  auto& transport = per_process<Transport>();
  std::future<CURLcode> result = transport.add(transfer);
  try {
    wait_or_stop(result);
  } catch (...) {
    transport.break_off(transfer, result);
    throw;
  }
  return result.get();
}

}  // namespace chunkwise::internal
