#include "store/zip_store.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/scratch.hpp"
#include "store/zip_archive.hpp"

namespace chunkwise::internal {

namespace {

/// A part of a compressed entry can only be had by decompressing it whole.
constexpr std::uint64_t kMaxInflatedBytes = 2 * kGiB;

struct Entry {
  std::uint64_t index;
  std::uint64_t size;
  bool compressed;
};

bool is_key(std::string_view name) {
  try {
    check_key(name);
    return true;
  } catch (const ValueError&) {
    return false;
  }
}

class ZipStore final : public Store, public std::enable_shared_from_this<ZipStore> {
 public:
  explicit ZipStore(std::string path) : path_(std::move(path)), file_(File::open(path_, O_RDONLY)) {
    zip_t* zip = idle_.emplace_back(read_zip(file_, path_)).get();
    for (zip_int64_t index = 0; index < zip_get_num_entries(zip, 0); ++index) {
      zip_stat_t entry;
      if (zip_stat_index(zip, index, 0, &entry) != 0) fail_zip(zip_get_error(zip), path_);
      std::string_view name = entry.name;
      if (name.starts_with("./")) name.remove_prefix(2);
      if (!name.ends_with('/') && is_key(name)) {
        entries_[std::string(name)] = {entry.index, entry.size, entry.comp_method != ZIP_CM_STORE};
      }
    }
  }

  [[nodiscard]] std::unique_ptr<Value> open(const std::string& key) const override {
    check_key(key);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    return std::make_unique<EntryValue>(shared_from_this(), found->second);
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    if (!prefix.empty()) check_key(prefix);
    return names_below(entries_, prefix);
  }

  [[nodiscard]] std::unique_ptr<Upload> upload(const std::string& /*key*/) override { refuse(); }
  [[nodiscard]] std::unique_ptr<Stage> stage(const std::string& /*prefix*/) override { refuse(); }
  void erase(const std::string& /*key*/) override { refuse(); }

  [[nodiscard]] std::string describe(const std::string& key) const override {
    return join_key(path_, key);
  }

 private:
  class EntryValue final : public Value {
   public:
    EntryValue(std::shared_ptr<const ZipStore> store, const Entry& entry)
        : store_(std::move(store)), entry_(entry) {}

    [[nodiscard]] std::uint64_t size() const override { return entry_.size; }

    void read(std::uint64_t offset, MutableBytes out) const override {
      if (offset > size() || out.size() > size() - offset) {
        fail<DataError>("it ends before byte {}", offset + out.size());
      }
      if (!entry_.compressed || out.size() == size()) {
        store_->read(entry_, offset, out);
        return;
      }
      if (size() > kMaxInflatedBytes) {
        fail<DataError>(
            "it is compressed in its zip file, and past the limit of {} bytes; unzip it",
            kMaxInflatedBytes);
      }
      const std::scoped_lock lock(mutex_);
      if (inflated_.size() == 0) {
        AlignedBuffer whole(size());
        store_->read(entry_, 0, whole.bytes().first(size()));
        inflated_ = std::move(whole);
      }
      std::ranges::copy(inflated_.bytes().subspan(offset, out.size()), out.begin());
    }

   private:
    std::shared_ptr<const ZipStore> store_;
    Entry entry_;
    mutable std::mutex mutex_;
    mutable AlignedBuffer inflated_;
  };

  [[noreturn]] void refuse() const { fail<ValueError>("the zip file {} cannot be changed", path_); }

  /// libzip's handles are not thread-safe, so each read borrows one.
  [[nodiscard]] ZipHandle borrow() const {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return read_zip(file_, path_);
    }
    ZipHandle zip = std::move(idle_.back());
    idle_.pop_back();
    return zip;
  }

  void read(const Entry& entry, std::uint64_t offset, MutableBytes out) const {
    ZipHandle zip = borrow();
    std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(zip.get(), entry.index, 0), zip_fclose);
    if (!file) fail_zip(zip_get_error(zip.get()), path_);
    const auto checked = [&](zip_int64_t result) {
      if (result < 0) fail_zip(zip_file_get_error(file.get()), path_);
      return static_cast<std::size_t>(result);
    };
    if (offset != 0) checked(zip_fseek(file.get(), static_cast<zip_int64_t>(offset), SEEK_SET));
    std::byte beyond{};
    // Reading past the end is what makes libzip check the entry's CRC.
    if (checked(zip_fread(file.get(), out.data(), out.size())) != out.size() ||
        (out.size() == entry.size && checked(zip_fread(file.get(), &beyond, 1)) != 0)) {
      fail<DataError>("it does not have the {} bytes that its zip file lists", entry.size);
    }
    file.reset();
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(zip));
  }

  std::string path_;
  File file_;
  std::map<std::string, Entry> entries_;
  mutable std::mutex mutex_;
  mutable std::vector<ZipHandle> idle_;
};

}  // namespace

StorePtr open_zip_store(const std::string& path) { return std::make_shared<ZipStore>(path); }

}  // namespace chunkwise::internal
