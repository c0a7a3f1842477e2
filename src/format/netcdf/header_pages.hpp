#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/threads/mutexes.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

/// A remote file, for a reader of its metadata. That comes a few hundred bytes at a time, which is
/// too little for a request, so it is fetched in runs of pages and those are kept. Thread-safe.
class HeaderPages final : public Value {
 public:
  explicit HeaderPages(std::shared_ptr<const Value> file) : file_(std::move(file)) {}

  [[nodiscard]] std::uint64_t size() const override { return file_->size(); }
  void read(std::uint64_t offset, MutableBytes out) const override;

  /// Fetches the pages at all these offsets at once.
  void gather(const std::vector<std::uint64_t>& offsets) const;

  /// Calls `work`, in which a read that would wait for a page throws instead. Returns where that
  /// read was, if one has.
  [[nodiscard]] std::optional<std::uint64_t> first_miss(const std::function<void()>& work) const;
  /// For `work` that holds a lock which readers of other files need: calls it until it misses no
  /// page, and fetches each that it has missed in between.
  void without_waiting(const std::function<void()>& work) const;

 private:
  using Page = std::shared_ptr<const Bytes>;

  [[nodiscard]] Page kept(std::uint64_t number) const;
  /// Returns that page, and fetches as many with it as are likely to be needed.
  Page fetch_around(std::uint64_t number) const;                          // NOLINT(*nodiscard)
  std::vector<Page> fetch(std::uint64_t first, std::uint64_t end) const;  // NOLINT(*nodiscard)

  struct Kept {
    Page page;
    std::uint64_t last_use;
  };

  std::shared_ptr<const Value> file_;
  mutable BriefMutex mutex_;
  mutable std::map<std::uint64_t, Kept> pages_;
  mutable std::uint64_t uses_ = 0;
  /// The last run that a read has fetched.
  mutable std::uint64_t run_end_ = 0;
  mutable std::uint64_t run_length_ = 0;
};

}  // namespace chunkwise::internal
