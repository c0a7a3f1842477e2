#include "store/files/kept_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "store/files/file.hpp"
#include "store/files/kept_open.hpp"

namespace chunkwise::internal {

namespace {

/// Most descriptors are left to open chunks, to outputs and to the rest of the program.
std::size_t share_of_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<std::size_t>(limit.rlim_cur / 8, 4, 4096);
}

class KeptFile final : public Value {
 public:
  explicit KeptFile(const std::shared_ptr<const Value>& opened)
      : path_(opened->file()->path()), stamp_(opened->file()->stamp()), size_(opened->size()) {
    kept_.get([&] { return std::shared_ptr<const File>(opened, opened->file()); });
  }

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void read(std::uint64_t offset, MutableBytes out) const override {
    const std::shared_ptr<const File> file = opened();
    try {
      file->read(offset, out);
    } catch (const DataError&) {
      if (file->stamp() == stamp_) throw;
    }
    if (file->stamp() != stamp_) fail_changed();
  }
  void expect(std::uint64_t offset, std::uint64_t size) const override {
    opened()->start_reading(offset, size);
  }

 private:
  [[noreturn]] void fail_changed() const {
    fail<StaleError>("{} has changed since it was opened; open it again", path_);
  }

  [[nodiscard]] std::shared_ptr<const File> opened() const {
    return kept_.get([this] {
      std::optional<File> again = File::open_if_present(path_, O_RDONLY);
      if (!again || again->stamp() != stamp_) fail_changed();
      return std::make_shared<const File>(std::move(*again));
    });
  }

  std::string path_;
  FileStamp stamp_;
  std::uint64_t size_;
  KeptOpen<const File, share_of_descriptors> kept_;
};

}  // namespace

std::unique_ptr<Value> kept_file(std::unique_ptr<Value> value) {
  if (!value || value->file() == nullptr) return value;
  return std::make_unique<KeptFile>(std::move(value));
}

}  // namespace chunkwise::internal
