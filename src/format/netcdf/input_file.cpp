#include "format/netcdf/input_file.hpp"

#include <algorithm>
#include <cerrno>
#include <list>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/mutexes.hpp"
#include "store/file.hpp"

namespace chunkwise::internal {

namespace {

/// HDF5 reads its metadata a few hundred bytes at a time, which is too little for a request.
class PagedValue final : public Value {
 public:
  explicit PagedValue(std::shared_ptr<const Value> file) : file_(std::move(file)) {}

  [[nodiscard]] std::uint64_t size() const override { return file_->size(); }

  void read(std::uint64_t offset, MutableBytes out) const override {
    if (out.size() >= kPageBytes) return file_->read(offset, out);
    while (!out.empty()) {
      const std::shared_ptr<const Bytes> page = page_at(offset - offset % kPageBytes);
      const ByteView rest = ByteView(*page).subspan(offset % kPageBytes);
      const std::size_t count = std::min(rest.size(), out.size());
      std::ranges::copy(rest.first(count), out.begin());
      offset += count;
      out = out.subspan(count);
    }
  }

 private:
  static constexpr std::uint64_t kPageBytes = 64 * kKiB;
  static constexpr std::size_t kMostPages = 32;
  using Page = std::pair<std::uint64_t, std::shared_ptr<const Bytes>>;

  [[nodiscard]] std::shared_ptr<const Bytes> page_at(std::uint64_t start) const {
    std::unique_lock lock(mutex_);
    if (const auto found = std::ranges::find(pages_, start, &Page::first); found != pages_.end()) {
      pages_.splice(pages_.begin(), pages_, found);
      return found->second;
    }
    lock.unlock();
    const auto page = std::make_shared<Bytes>(std::min(kPageBytes, size() - start));
    file_->read(start, *page);
    lock.lock();
    if (pages_.size() == kMostPages) pages_.pop_back();
    return pages_.emplace_front(start, page).second;
  }

  std::shared_ptr<const Value> file_;
  mutable BriefMutex mutex_;
  /// The most recently used first.
  mutable std::list<Page> pages_;
};

}  // namespace

InputFile::InputFile(const Location& location)
    : location_(location),
      path_(location.path()),
      remote_(location.store->is_remote() ? open() : nullptr),
      stamp_(stamp()),
      size_(value()->size()) {}

FileStamp InputFile::stamp() const {
  // What is remote or in memory has no such path.
  if (!path_.starts_with('/')) return {};
  const std::optional<FileStamp> found = stamp_of(path_);
  if (!found) fail_io("read", path_, ENOENT);
  return *found;
}

void InputFile::check_current() const {
  if (path_.starts_with('/') && stamp_of(path_) != stamp_) {
    fail<StaleError>("{} has changed since it was opened; open it again", path_);
  }
}

std::shared_ptr<Value> InputFile::open() const {
  std::shared_ptr<Value> value = location_.store->open(location_.key);
  if (!value) fail_io("open", path_, ENOENT);
  return value;
}

std::shared_ptr<Value> InputFile::value() const {
  return kept_.get([this]() -> std::shared_ptr<Value> {
    if (remote_) return std::make_shared<PagedValue>(remote_);
    std::shared_ptr<Value> opened = open();
    check_current();
    return opened;
  });
}

void InputFile::check_range(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) {
    fail<DataError>("the file is truncated: it has {} bytes, and {} are needed from byte {} on",
                    size_, size, offset);
  }
}

void InputFile::read(std::uint64_t offset, MutableBytes out) const {
  check_range(offset, out.size());
  value()->read(offset, out);
}

}  // namespace chunkwise::internal
