#include "store/zip_store.hpp"

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <cstdio>
#include <map>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/scratch.hpp"
#include "store/background.hpp"
#include "store/files/file.hpp"
#include "store/files/kept_file.hpp"
#include "store/zip_archive.hpp"

namespace chunkwise::internal {

namespace {

/// A part of a compressed entry can only be had by decompressing it whole.
constexpr std::uint64_t kMaxInflatedBytes = 2 * kGiB;

struct Entry {
  std::uint64_t index;
  std::uint64_t size;
  std::uint64_t stored_size;
  bool compressed;
};

class ZipStore final : public Store, public std::enable_shared_from_this<ZipStore> {
 public:
  ZipStore(const Store& store, const std::string& key)
      : path_(store.describe(key)),
        local_path_(store.local_path(key)),
        has_latency_(store.traits().has_latency),
        file_(kept_file(store.open_for(key, {128 * kKiB, true}))) {
    if (!file_) fail_io("open", path_, ENOENT);
    const ZipReader& reader = *idle_.emplace_back(new_reader());
    zip_t* zip = reader.handle();
    for (zip_int64_t index = 0; index < zip_get_num_entries(zip, 0); ++index) {
      zip_stat_t entry;
      if (zip_stat_index(zip, index, 0, &entry) != 0) reader.fail(zip_get_error(zip));
      std::string_view name = entry.name;
      if (name.starts_with("./")) name.remove_prefix(2);
      if (!name.ends_with('/') && is_key(name)) {
        entries_[std::string(name)] = {entry.index, entry.size, entry.comp_size,
                                       entry.comp_method != ZIP_CM_STORE};
      }
    }
  }

  [[nodiscard]] StoreTraits traits() const override {
    return {.lists = true, .has_latency = has_latency_};
  }

  [[nodiscard]] std::unique_ptr<Value> open_for(const std::string& key,
                                                FirstRead /*first*/) const override {
    check_key(key);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    return std::make_unique<EntryValue>(shared_from_this(), found->second);
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    check_prefix(prefix);
    return names_below(entries_, prefix);
  }

  [[nodiscard]] std::string describe(const std::string& key) const override {
    return join_key(path_, key);
  }

  [[nodiscard]] std::optional<std::string> local_path(const std::string& key) const override {
    return local_path_ ? std::optional(join_key(*local_path_, key)) : std::nullopt;
  }

 private:
  class EntryValue final : public Value {
   public:
    EntryValue(std::shared_ptr<const ZipStore> store, const Entry& entry)
        : store_(std::move(store)), entry_(entry) {}

    [[nodiscard]] std::uint64_t size() const override { return entry_.size; }

    void read(std::uint64_t offset, MutableBytes out) const override {
      check_range(offset, out.size());
      // Telling an entry's format takes its first few bytes.
      const bool is_glance = offset == 0 && out.size() <= 16;
      if (!entry_.compressed || out.size() == size() || is_glance) {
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

  [[nodiscard]] std::string refusal() const override {
    return fmt::format("the zip file {} cannot be changed", path_);
  }

  [[nodiscard]] std::unique_ptr<ZipReader> new_reader() const {
    return std::make_unique<ZipReader>(*file_, path_, has_latency_ ? &directory_ : nullptr);
  }

  /// libzip's handles are not thread-safe, so each read borrows one. Each holds the whole
  /// directory, so the many threads that wait for a remote file share fewer if that is long.
  [[nodiscard]] std::unique_ptr<ZipReader> borrow() const {
    const std::size_t most = std::max<std::size_t>(200'000 / (entries_.size() + 1), 4);
    std::unique_lock lock(mutex_);
    while (
        !returned_.wait_for(lock, kStopInterval, [&] { return !has_latency_ || lent_ < most; })) {
      lock.unlock();
      check_stop();
      lock.lock();
    }
    ++lent_;
    if (idle_.empty()) return nullptr;
    std::unique_ptr<ZipReader> reader = std::move(idle_.back());
    idle_.pop_back();
    return reader;
  }

  void give_back(std::unique_ptr<ZipReader> reader) const {
    const std::scoped_lock lock(mutex_);
    --lent_;
    returned_.notify_one();
    if (reader) idle_.push_back(std::move(reader));
  }

  void read(const Entry& entry, std::uint64_t offset, MutableBytes out) const {
    std::unique_ptr<ZipReader> reader = borrow();
    try {
      if (!reader) reader = new_reader();
      // The entry's header lies just before it, and can come with the same request.
      constexpr std::uint64_t kHeaderBytes = 1024;
      const std::uint64_t wanted = entry.compressed ? entry.stored_size : out.size();
      reader->read_at_least(kHeaderBytes +
                            (offset == 0 ? std::min<std::uint64_t>(wanted, 4 * kMiB) : 0));
      read_with(*reader, entry, offset, out);
      reader->read_at_least(0);
    } catch (...) {
      give_back(nullptr);
      throw;
    }
    give_back(std::move(reader));
  }

  static void read_with(const ZipReader& reader, const Entry& entry, std::uint64_t offset,
                        MutableBytes out) {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(reader.handle(), entry.index, 0), zip_fclose);
    if (!file) reader.fail(zip_get_error(reader.handle()));
    const auto checked = [&](zip_int64_t result) {
      if (result < 0) reader.fail(zip_file_get_error(file.get()));
      return static_cast<std::size_t>(result);
    };
    if (offset != 0) checked(zip_fseek(file.get(), static_cast<zip_int64_t>(offset), SEEK_SET));
    std::byte beyond{};
    // Reading past the end is what makes libzip check the entry's CRC.
    if (checked(zip_fread(file.get(), out.data(), out.size())) != out.size() ||
        (out.size() == entry.size && checked(zip_fread(file.get(), &beyond, 1)) != 0)) {
      fail<DataError>("it does not have the {} bytes that its zip file lists", entry.size);
    }
  }

  std::string path_;
  std::optional<std::string> local_path_;
  bool has_latency_;
  std::unique_ptr<Value> file_;
  mutable ZipReader::Extracts directory_;
  std::map<std::string, Entry> entries_;
  mutable std::mutex mutex_;
  mutable std::condition_variable returned_;
  mutable std::size_t lent_ = 0;
  mutable std::vector<std::unique_ptr<ZipReader>> idle_;
};

}  // namespace

StorePtr open_zip_store(const Store& store, const std::string& key) {
  return std::make_shared<ZipStore>(store, key);
}

}  // namespace chunkwise::internal
