#include "format/netcdf/input_file.hpp"

#include <sys/stat.h>

#include <cerrno>

#include "base/fail.hpp"
#include "store/file.hpp"

namespace chunkwise::internal {

InputFile::InputFile(const Location& location)
    : location_(location),
      path_(location.path()),
      remote_(location.store->is_remote() ? open() : nullptr),
      stamp_(stamp()),
      size_(value()->size()) {}

InputFile::Stamp InputFile::stamp() const {
  if (remote_) return {};
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0) fail_io("read", path_, errno);
  return {static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

void InputFile::check_current() const {
  if (stamp() != stamp_) {
    fail<StaleError>("{} has changed since it was opened; open it again", path_);
  }
}

std::shared_ptr<Value> InputFile::open() const {
  std::shared_ptr<Value> value = location_.store->open(location_.key);
  if (!value) fail_io("open", path_, ENOENT);
  return value;
}

std::shared_ptr<Value> InputFile::value() const {
  if (remote_) return remote_;
  return local_.get([this] {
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

void InputFile::expect(std::uint64_t offset, std::uint64_t size) const {
  if (offset < size_ && size != 0) value()->expect(offset, std::min(size, size_ - offset));
}

void RangeHints::add(std::uint64_t offset, std::uint64_t size) {
  // HDF5 puts the nodes of its index between the chunks.
  constexpr std::uint64_t kSmallGap = 16 * kKiB;
  if (start_ == end_ || offset < end_ || offset - end_ > kSmallGap) {
    flush();
    start_ = offset;
  }
  end_ = offset + size;
  total_ += size;
}

void RangeHints::flush() {
  file_.expect(start_, end_ - start_);
  start_ = end_;
}

}  // namespace chunkwise::internal
