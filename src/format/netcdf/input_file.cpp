#include "format/netcdf/input_file.hpp"

#include <cerrno>
#include <utility>

#include "base/fail.hpp"
#include "format/file_array.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal {

InputFile::InputFile(const Location& location)
    : location_(location),
      path_(location.path()),
      remote_(location.store->traits().has_latency ? open() : nullptr),
      stamp_(stamp()),
      size_(value()->size()) {}

std::optional<FileStamp> InputFile::stamp() const {
  // What is remote or in memory has no such path.
  return path_.starts_with('/') ? stamp_of(path_) : std::nullopt;
}

void InputFile::check_current() const {
  if (stamp() != stamp_) fail_changed(path_);
}

std::shared_ptr<Value> InputFile::open() const {
  if (location_.opened) return location_.opened;
  std::shared_ptr<Value> value = location_.store->open(location_.key);
  if (!value) fail_io("open", path_, ENOENT);
  return value;
}

std::shared_ptr<HeaderPages> InputFile::pages() const {
  if (!remote_) return nullptr;
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<HeaderPages> pages = pages_.lock();
  if (!pages) pages_ = pages = std::make_shared<HeaderPages>(remote_);
  return pages;
}

std::shared_ptr<Value> InputFile::value() const {
  return kept_.get([this]() -> std::shared_ptr<Value> {
    if (remote_) return pages();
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
