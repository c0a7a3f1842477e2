#include "format/file_array.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <utility>

#include "array/function_reader.hpp"
#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

class PagedValue final : public Value {
 public:
  PagedValue(std::shared_ptr<const Value> file, std::uint64_t page_bytes, std::size_t most_pages)
      : file_(std::move(file)), page_bytes_(page_bytes), most_pages_(most_pages) {}

  [[nodiscard]] std::uint64_t size() const override { return file_->size(); }

  void read(std::uint64_t offset, MutableBytes out) const override {
    if (out.size() >= page_bytes_ || offset + out.size() > size()) return file_->read(offset, out);
    while (!out.empty()) {
      const std::shared_ptr<const Bytes> page = page_at(offset - offset % page_bytes_);
      const ByteView rest = ByteView(*page).subspan(offset % page_bytes_);
      const std::size_t count = std::min(rest.size(), out.size());
      std::ranges::copy(rest.first(count), out.begin());
      offset += count;
      out = out.subspan(count);
    }
  }

 private:
  using Page = std::pair<std::uint64_t, std::shared_ptr<const Bytes>>;

  [[nodiscard]] std::shared_ptr<const Bytes> page_at(std::uint64_t start) const {
    std::unique_lock lock(mutex_);
    if (const auto found = std::ranges::find(pages_, start, &Page::first); found != pages_.end()) {
      pages_.splice(pages_.begin(), pages_, found);
      return found->second;
    }
    lock.unlock();
    const auto page = std::make_shared<Bytes>(std::min(page_bytes_, size() - start));
    file_->read(start, *page);
    lock.lock();
    if (pages_.size() == most_pages_) pages_.pop_back();
    return pages_.emplace_front(start, page).second;
  }

  std::shared_ptr<const Value> file_;
  std::uint64_t page_bytes_;
  std::size_t most_pages_;
  mutable BriefMutex mutex_;
  /// The most recently used first.
  mutable std::list<Page> pages_;
};

class FileArray final : public StoredArray {
 public:
  FileArray(std::shared_ptr<const FileBlocks> blocks, std::vector<std::string> dims, Attrs attrs,
            BlockArrayPtr strict)
      : blocks_(std::move(blocks)),
        strict_(strict ? std::move(strict) : blocks_),
        dims_(std::move(dims)),
        attrs_(std::move(attrs)) {}

  [[nodiscard]] std::string path() const override { return blocks_->description(); }
  [[nodiscard]] BlockArrayPtr blocks() const override { return is_strict_ ? strict_ : blocks_; }
  [[nodiscard]] bool is_read_by(const Source& source) const override {
    return &source == blocks_.get() || &source == strict_.get();
  }
  [[nodiscard]] TurnMutex& writer_lock() const override { blocks_->refuse_change(); }
  void set_missing(Missing missing) override { is_strict_ = missing == Missing::Error; }

  [[nodiscard]] std::vector<std::string> dims() const override { return dims_; }
  [[nodiscard]] std::string attrs() const override { return attrs_.json; }
  [[nodiscard]] AttrTypes attr_types() const override { return attrs_.types; }
  void set_dims(const std::vector<std::string>& /*dims*/) override { blocks_->refuse_change(); }
  void edit_attrs(const AttrsEdit& /*edit*/) override { blocks_->refuse_change(); }

 private:
  std::shared_ptr<const FileBlocks> blocks_;
  BlockArrayPtr strict_;
  std::vector<std::string> dims_;
  Attrs attrs_;
  std::atomic<bool> is_strict_ = false;
};

}  // namespace

std::unique_ptr<BlockReader> FileBlocks::reader() const {
  const std::shared_ptr<Fetcher> remote = is_remote() ? fetcher() : nullptr;
  return std::make_unique<FunctionReader>(
      [this, remote](const Coords& block, MutableBytes out, Scratch& scratch) {
        // A block may be thousands of ranges, which are not to be fetched one by one.
        if (remote) return remote->fetch({&block, 1}).front()->read(out, scratch);
        const RangePlan local = plan({&block, 1});
        local.decode(block, *local.file, out, scratch);
      });
}

std::unique_ptr<Fetcher> FileBlocks::fetcher() const {
  return make_range_fetcher(shared_from_this());
}

void FileBlocks::refuse_change() const { fail_read_only(path_, kind_); }

std::shared_ptr<StoredArray> make_file_array(std::shared_ptr<const FileBlocks> blocks,
                                             std::vector<std::string> dims, Attrs attrs,
                                             BlockArrayPtr strict) {
  return std::make_shared<FileArray>(std::move(blocks), std::move(dims), std::move(attrs),
                                     std::move(strict));
}

std::unique_ptr<Value> paged_value(std::shared_ptr<const Value> file, std::uint64_t page_bytes,
                                   std::size_t most_pages) {
  return std::make_unique<PagedValue>(std::move(file), page_bytes, most_pages);
}

void fail_read_only(const std::string& path, std::string_view kind) {
  fail<ValueError>("{} is {}, which cannot be changed; convert it to Zarr", path, kind);
}

void fail_changed(const std::string& path) {
  fail<StaleError>("{} has changed since it was opened; open it again", path);
}

StoredNode opening_file(const std::string& path, const std::function<StoredNode()>& open) {
  try {
    return open();
  } catch (const IoError&) {
    throw;
  } catch (const StaleError&) {
    throw;
  } catch (const Error& error) {
    fail<DataError>("{}: {}", path, error.what());
  }
}

}  // namespace chunkwise::internal
