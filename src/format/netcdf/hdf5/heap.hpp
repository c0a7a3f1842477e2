#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/netcdf/hdf5/library.hpp"
#include "store/store.hpp"

namespace chunkwise::internal::hdf5 {

// Values of variable length lie in a global heap, which has no checksum. HDF5 trusts it, and hangs
// or crashes if it is damaged. So HDF5 is asked only for the references, and they are followed
// here.

/// How a file spells addresses.
struct Addressing {
  /// The offset of the address 0.
  std::uint64_t base = 0;
  std::size_t address_bytes = 8;
  std::size_t length_bytes = 8;

  /// A count of items, the address of a collection, and an index in it.
  [[nodiscard]] std::size_t reference_bytes() const { return 4 + address_bytes + 4; }
};

/// One thread's access to a global heap. It needs no lock. Damage throws DataError.
class GlobalHeap {
 public:
  /// HDF5 first reads this much of a collection.
  static constexpr std::size_t kLeastCollectionBytes = 4096;
  static bool starts_collection(ByteView bytes);

  GlobalHeap(const Value& file, const Addressing& addressing)
      : file_(file), addressing_(addressing) {}

  /// Reads and checks the collection at that offset in the file.
  void load(std::uint64_t offset);

  /// The items that a reference leads to. They last until the next call.
  ByteView items(const std::byte* reference, std::size_t itemsize);
  /// The same for a string, as UTF-8.
  std::string text(const std::byte* reference);

 private:
  const Value& file_;
  Addressing addressing_;
  std::uint64_t loaded_ = UINT64_MAX;
  Bytes collection_;
  std::unordered_map<std::uint64_t, ByteView> objects_;
};

/// The type as which HDF5 gives the references of any type of variable length, once
/// `allow_reading_references` has been called. Both need the lock.
Id reference_type(const Addressing& addressing);
void allow_reading_references();

}  // namespace chunkwise::internal::hdf5
