#pragma once

#include <cstdint>
#include <memory>

#include "base/bytes.hpp"
#include "format/netcdf/hdf5/library.hpp"

namespace chunkwise::internal::hdf5 {

/// The bytes of a file, as HDF5 sees them. HDF5 is never given a path: so it takes no file locks,
/// holds no descriptors, opens no other files, and reads from any store.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  virtual void read(std::uint64_t offset, MutableBytes out) = 0;
  virtual void write(std::uint64_t /*offset*/, ByteView /*bytes*/) {}
  virtual void resize(std::uint64_t /*size*/) {}
};

/// These need the lock. Closing the file closes all that is open in it.
Id open_file(const std::shared_ptr<Device>& device, bool writable);
Id create_file(const std::shared_ptr<Device>& device, hid_t creation_properties);

}  // namespace chunkwise::internal::hdf5
