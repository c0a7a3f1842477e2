#pragma once

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>

#include "format/netcdf/hdf5/driver.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal::hdf5 {

/// A local file that HDF5 writes. It notes a failed write, and tells HDF5 nothing: after one, HDF5
/// cannot close the file, and crashes when the process ends.
class Disk final : public Device {
 public:
  Disk(std::string path, bool exists)
      : path_(std::move(path)),
        file_(File::open(path_, exists ? O_RDWR : O_RDWR | O_CREAT | O_EXCL)),
        size_(file_.size()) {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] int error() const { return error_; }

  void read(std::uint64_t offset, MutableBytes out) const override {
    const std::size_t present =
        std::min<std::uint64_t>(out.size(), size_ - std::min(size_, offset));
    file_.read(offset, out.first(present));
    std::ranges::fill(out.subspan(present), std::byte{0});
  }

  void write(std::uint64_t offset, ByteView bytes) override {
    if (error_ != 0) return;
    try {
      file_.write(offset, {&bytes, 1});
      size_ = std::max(size_, offset + bytes.size());
      // The disk works while values are still computed, so the sync at the end has little left.
      unsynced_ += bytes.size();
      if (unsynced_ >= kSyncBytes) {
        file_.start_sync();
        unsynced_ = 0;
      }
    } catch (const IoError& failure) {
      error_ = failure.code();
    }
  }

  void resize(std::uint64_t size) override {
    if (error_ != 0 || size == size_) return;
    std::error_code failure;
    std::filesystem::resize_file(path_, size, failure);
    error_ = failure.value();
    if (!failure) size_ = size;
  }

 private:
  static constexpr std::uint64_t kSyncBytes = std::uint64_t{8} << 20;

  std::string path_;
  File file_;
  std::uint64_t size_;
  std::uint64_t unsynced_ = 0;
  int error_ = 0;
};

}  // namespace chunkwise::internal::hdf5
