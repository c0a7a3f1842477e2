#pragma once

#include <cstdint>
#include <memory>

#include "base/bytes.hpp"
#include "format/netcdf/hdf5/heap.hpp"

namespace chunkwise::internal::hdf5 {

/// The bytes of a file, as HDF5 sees them. HDF5 is never given a path: so it takes no file locks,
/// holds no descriptors, opens no other files, and reads from any store.
class Device : public Value {
 public:
  virtual void write(std::uint64_t /*offset*/, ByteView /*bytes*/) {}
  virtual void resize(std::uint64_t /*size*/) {}

  /// Known once the file is open.
  Addressing addressing;
};

/// These need the lock. Closing the file closes all that is open in it.
Id open_file(const std::shared_ptr<Device>& device, bool writable);
Id create_file(const std::shared_ptr<Device>& device, hid_t creation_properties);

/// That of the file in which an object lies, with all that was written to it. Needs the lock.
const Device& device_of(hid_t object);

}  // namespace chunkwise::internal::hdf5
