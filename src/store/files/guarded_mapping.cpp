#include "store/files/guarded_mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <mutex>

#include "base/threads/mutexes.hpp"
#include "chunkwise/error.hpp"

namespace chunkwise::internal {

/// An entry of the list that the handler searches. The handler can take no lock, so entries are
/// used again and never freed.
struct GuardedRange {
  /// Null while the entry is free.
  std::atomic<std::byte*> start = nullptr;
  std::atomic<std::size_t> size = 0;
  std::atomic<bool> was_cut = false;
  GuardedRange* next = nullptr;
};

namespace {

struct Guard {
  /// For all changes outside the handler.
  BriefMutex mutex;
  std::atomic<GuardedRange*> ranges = nullptr;
  std::size_t page_size = 0;
  struct sigaction previous{};
  std::atomic<void*> last_passed_on = nullptr;
};

constinit Guard guard;

/// Maps zeros from `address` to the end of its range. Returns false if it is not in one.
bool blank_from(const void* address) {
  for (GuardedRange* range = guard.ranges; range != nullptr; range = range->next) {
    std::byte* const start = range->start;
    const std::size_t size = range->size;
    std::size_t offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
    if (start == nullptr || offset >= size || start != range->start) continue;
    offset -= offset % guard.page_size;
    range->was_cut = true;
    return mmap(start + offset, size - offset, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                -1, 0) != MAP_FAILED;
  }
  return false;
}

void pass_on(int number, siginfo_t* info, void* context, bool is_fault) {
  const struct sigaction& previous = guard.previous;
  // What the other handler has not mended comes again at once: as the same fault, or raised by that
  // handler for the one before it, which may be this one.
  void* const cause = is_fault ? info->si_addr : &guard;
  const bool repeats =
      (is_fault || info->si_pid == getpid()) && guard.last_passed_on.exchange(cause) == cause;
  if (previous.sa_handler == SIG_IGN && !is_fault) return;
  if (repeats || previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  } else if ((previous.sa_flags & SA_SIGINFO) != 0) {
    previous.sa_sigaction(number, info, context);
  } else {
    previous.sa_handler(number);
  }
}

void on_bus_error(int number, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  // A signal that a process has sent has no address.
  const bool is_fault = info->si_code > 0;
  if (!is_fault || !blank_from(info->si_addr)) pass_on(number, info, context, is_fault);
  errno = saved_errno;
}

bool handler_is_in_place() {
  struct sigaction current{};
  sigaction(SIGBUS, nullptr, &current);
  return current.sa_sigaction == on_bus_error;
}

void install_handler() {
  if (handler_is_in_place()) return;
  const std::scoped_lock lock(guard.mutex);
  if (handler_is_in_place()) return;
  guard.page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  struct sigaction ours{};
  ours.sa_sigaction = on_bus_error;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGBUS, &ours, &guard.previous);
}

GuardedRange* add_range(std::byte* start, std::size_t size) {
  const std::scoped_lock lock(guard.mutex);
  GuardedRange* range = guard.ranges;
  while (range != nullptr && range->start != nullptr) range = range->next;
  if (range == nullptr) guard.ranges = range = new GuardedRange{.next = guard.ranges};
  range->size = size;
  range->was_cut = false;
  range->start = start;
  return range;
}

}  // namespace

GuardedMapping::GuardedMapping(const File& file) : size_(file.size()), memory_(file.map(false)) {
  if (file.size() != size_) throw StaleError("a file has changed as it was being mapped");
  install_handler();
  range_ = add_range(data(), size_);
}

GuardedMapping::~GuardedMapping() { range_->start = nullptr; }

bool GuardedMapping::is_intact() const {
  install_handler();
  return !range_->was_cut;
}

}  // namespace chunkwise::internal
