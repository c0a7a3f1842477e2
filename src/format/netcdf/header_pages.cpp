#include "format/netcdf/header_pages.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "store/background.hpp"

namespace chunkwise::internal {

namespace {

constexpr std::uint64_t kPageBytes = 16 * kKiB;
/// The shortest run comes with the request that opens a file.
constexpr std::uint64_t kShortestRun = 4;
/// About as many pages as arrive in the time of one more request.
constexpr std::uint64_t kLongestRun = 64;
constexpr std::size_t kMostPages = 512;

struct PageMiss {
  std::uint64_t number;
};

/// The pages for which this thread is not to wait.
thread_local const HeaderPages* hurried = nullptr;

}  // namespace

void HeaderPages::read(std::uint64_t offset, MutableBytes out) const {
  check_range(offset, out.size());
  if (out.size() > kLongestRun * kPageBytes) return file_->read(offset, out);
  while (!out.empty()) {
    const std::uint64_t number = offset / kPageBytes;
    Page page = kept(number);
    if (!page && hurried == this && number >= kShortestRun) throw PageMiss{number};
    if (!page) page = fetch_around(number);
    const ByteView rest = ByteView(*page).subspan(offset % kPageBytes);
    const std::size_t count = std::min(rest.size(), out.size());
    std::ranges::copy(rest.first(count), out.begin());
    offset += count;
    out = out.subspan(count);
  }
}

void HeaderPages::gather(const std::vector<std::uint64_t>& offsets) const {
  std::set<std::uint64_t> wanted;
  for (const std::uint64_t offset : offsets) {
    // What belongs to a header tends to follow it.
    for (const std::uint64_t at : {offset, offset + kPageBytes}) {
      const std::uint64_t number = at / kPageBytes;
      if (at < size() && number >= kShortestRun && !kept(number)) wanted.insert(number);
    }
  }
  std::vector<std::pair<std::uint64_t, std::uint64_t>> runs;
  std::size_t total = 0;
  for (const std::uint64_t number : wanted) {
    if (runs.empty() || number > runs.back().second + kShortestRun)
      runs.emplace_back(number, number);
    total += number + 1 - std::exchange(runs.back().second, number + 1);
    // More would push the first ones out.
    if (total >= kMostPages - kLongestRun) break;
  }
  for_each_concurrently(runs.size(), [&](std::size_t i) { fetch(runs[i].first, runs[i].second); });
}

std::optional<std::uint64_t> HeaderPages::first_miss(const std::function<void()>& work) const {
  hurried = this;
  const std::shared_ptr<void> on_leaving(nullptr, [](void*) { hurried = nullptr; });
  try {
    work();
  } catch (const PageMiss& miss) {
    return miss.number * kPageBytes;
  }
  return std::nullopt;
}

void HeaderPages::without_waiting(const std::function<void()>& work) const {
  // Each try begins anew, which would take too long for work that needs very many pages.
  constexpr int kMostTries = 32;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const std::optional<std::uint64_t> offset = first_miss(work);
    if (!offset) return;
    fetch_around(*offset / kPageBytes);
  }
  work();
}

HeaderPages::Page HeaderPages::kept(std::uint64_t number) const {
  const std::scoped_lock lock(mutex_);
  const auto found = pages_.find(number);
  if (found == pages_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.page;
}

HeaderPages::Page HeaderPages::fetch_around(std::uint64_t number) const {
  if (number < kShortestRun) return fetch(0, kShortestRun).at(number);
  std::unique_lock lock(mutex_);
  const bool goes_on = number >= run_end_ && number < run_end_ + run_length_;
  run_length_ = std::clamp(goes_on ? 2 * run_length_ : 0, kShortestRun, kLongestRun);
  const std::uint64_t end = run_end_ = number + run_length_;
  lock.unlock();
  return fetch(number, end).front();
}

std::vector<HeaderPages::Page> HeaderPages::fetch(std::uint64_t first, std::uint64_t end) const {
  Bytes run(std::min(end * kPageBytes, size()) - first * kPageBytes);
  file_->read(first * kPageBytes, run);
  std::vector<Page> pages;
  for (std::size_t at = 0; at < run.size(); at += kPageBytes) {
    const ByteView part = ByteView(run).subspan(at, std::min(kPageBytes, run.size() - at));
    pages.push_back(std::make_shared<const Bytes>(part.begin(), part.end()));
  }
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < pages.size(); ++i) pages_[first + i] = {pages[i], ++uses_};
  while (pages_.size() > kMostPages) {
    pages_.erase(std::ranges::min_element(pages_, {},
                                          [](const auto& entry) { return entry.second.last_use; }));
  }
  return pages;
}

}  // namespace chunkwise::internal
