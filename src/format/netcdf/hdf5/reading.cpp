#include "format/netcdf/hdf5/reading.hpp"

#include <utility>

#include "base/scratch.hpp"
#include "format/netcdf/conventions.hpp"
#include "format/netcdf/hdf5/driver.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

class InputDevice final : public Device {
 public:
  /// A read that breaks off for another cause than damage leaves that in `interruption`.
  InputDevice(InputFilePtr file, std::exception_ptr& interruption)
      : file_(std::move(file)), interruption_(interruption) {}

  /// After such a read, the library may hold half a header, and give wrong answers from it.
  [[nodiscard]] bool was_interrupted() const { return was_interrupted_; }

  [[nodiscard]] std::uint64_t size() const override { return file_->size(); }

  void read(std::uint64_t offset, MutableBytes out) const override try {
    if (out.empty() || out.data() != decoy_.data()) return file_->read(offset, out);
    file_->check_range(offset, out.size());
    decoyed_ = offset;
    // The driver looks at how a read begins.
    out.front() = std::byte{0};
  } catch (const DataError&) {
    throw;
  } catch (...) {
    was_interrupted_ = true;
    interruption_ = std::current_exception();
    throw;
  }

  /// Room that is never filled: a read into it only notes its offset.
  std::byte* decoy(std::uint64_t size) {
    file_->check_range(0, size);
    if (decoy_.size() < size) decoy_ = AlignedBuffer(2 * size);
    decoyed_ = UINT64_MAX;
    return decoy_.data();
  }
  [[nodiscard]] std::uint64_t decoyed() const { return decoyed_; }

 private:
  InputFilePtr file_;
  std::exception_ptr& interruption_;
  mutable bool was_interrupted_ = false;
  AlignedBuffer decoy_;
  mutable std::uint64_t decoyed_ = 0;
};

/// Whether a call succeeded; false if it failed only since the chunk was never written. HDF5 tells
/// that from damage by nothing but its words.
bool found_chunk(herr_t status) {
  if (status >= 0) return true;
  const std::string reason = last_reason();
  if (reason != "chunk storage is not allocated" && reason != "chunk address isn't defined") {
    fail_call();
  }
  return false;
}

}  // namespace

class ReadFile::Handle {
 public:
  Handle(const InputFilePtr& bytes, std::exception_ptr& interruption)
      : device(std::make_shared<InputDevice>(bytes, interruption)),
        file(open_file(device, false)) {}

  /// It stays open for a while, since its next chunk will be asked for soon.
  hid_t object(haddr_t address) {
    constexpr std::size_t kMostObjects = 64;
    if (const auto found = objects_.find(address); found != objects_.end()) return found->second;
    if (objects_.size() == kMostObjects) objects_.clear();
    return objects_.emplace(address, Id(H5Oopen_by_addr(file, address))).first->second;
  }

  std::shared_ptr<InputDevice> device;
  Id file;

 private:
  std::map<haddr_t, Id> objects_;
};

ReadFile::ReadFile(const Location& location) : bytes_(std::make_shared<InputFile>(location)) {
  locked([&] {
    const std::shared_ptr<Handle> opened = handle();
    const Id root(H5Gopen2(opened->file, "/", H5P_DEFAULT));
    root_ = address_of(root);
    addressing_ = opened->device->addressing;
    // Before netCDF signed its files, it already kept the order of links, which few others do.
    unsigned link_order = 0;
    check(H5Pget_link_creation_order(Id(H5Gget_create_plist(root)), &link_order));
    is_netcdf_ = link_order != 0 || check(H5Aexists(root, kProvenance)) > 0;
  });
}

void ReadFile::locked(const std::function<void()>& work) const {
  const std::shared_ptr<HeaderPages> pages = bytes_->pages();
  return pages ? pages->without_waiting([&] { run_with_lock(work); }) : run_with_lock(work);
}

std::optional<std::uint64_t> ReadFile::first_miss(const std::function<void()>& work) const {
  return bytes_->pages()->first_miss([&] { run_with_lock(work); });
}

void ReadFile::run_with_lock(const std::function<void()>& work) const {
  const Lock lock;
  std::exception_ptr failure;
  interruption_ = nullptr;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  // The library may have taken a read that broke off for an answer, or for damage.
  if (interruption_) {
    dimensions_.clear();
    failure = std::exchange(interruption_, nullptr);
  }
  if (failure) std::rethrow_exception(failure);
}

std::shared_ptr<ReadFile::Handle> ReadFile::handle() const {
  const auto slot = handle_.get([] { return std::make_shared<std::shared_ptr<Handle>>(); });
  if (!*slot || (*slot)->device->was_interrupted()) {
    *slot = std::make_shared<Handle>(bytes_, interruption_);
  }
  return *slot;
}

ReadFile::Object ReadFile::open(haddr_t address) const {
  const std::shared_ptr<Handle> opened = handle();
  const hid_t object = opened->object(address);
  check(H5Iinc_ref(object));
  return {opened, Id(object)};
}

// H5Dget_chunk_info_by_coord walks the whole index at each call. Reading a raw chunk searches it,
// so this reads one into the decoy.
std::optional<ChunkPlace> ReadFile::find_chunk(haddr_t dataset, const Coords& start) const {
  const std::shared_ptr<Handle> opened = handle();
  const hid_t id = opened->object(dataset);
  const std::vector<hsize_t> position = sizes_of(start);
  hsize_t size = 0;
  if (!found_chunk(H5Dget_chunk_storage_size(id, position.data(), &size)) || size == 0) {
    return std::nullopt;
  }
  std::uint32_t skipped = 0;
  std::byte* room = opened->device->decoy(size);
  if (!found_chunk(H5Dread_chunk(id, H5P_DEFAULT, position.data(), &skipped, room))) {
    return std::nullopt;
  }
  return ChunkPlace{opened->device->decoyed(), size, skipped};
}

}  // namespace chunkwise::internal::hdf5
