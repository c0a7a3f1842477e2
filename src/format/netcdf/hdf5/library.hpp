#pragma once

#include <hdf5.h>

#include <exception>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/coords.hpp"
#include "chunkwise/error.hpp"

namespace chunkwise::internal::hdf5 {

/// Held around all calls into HDF5; it may be nested. Meanwhile HDF5 prints nothing and loads no
/// plugins. Both settings are put back, since the program may use the library too.
class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  friend class Id;
  explicit Lock(std::adopt_lock_t tag);
  static void enter();
};

/// Keeps an exception that cannot pass through HDF5, for `fail_call` to throw.
void defer(std::exception_ptr error);

/// HDF5's deepest reason for the failure of the last call.
std::string last_reason();

/// Throws what made the last call fail: a deferred exception, or else a DataError.
[[noreturn]] void fail_call();

template <class Status>
Status check(Status status) {
  if (status < 0) fail_call();
  return status;
}

/// Owns an identifier of any kind.
class Id {
 public:
  Id() = default;
  /// Throws if the call that gave `id` failed.
  explicit Id(hid_t id) : id_(check(id)) {}
  Id(Id&& other) noexcept : id_(other.release()) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id();

  operator hid_t() const { return id_; }
  hid_t release() { return std::exchange(id_, -1); }

 private:
  hid_t id_ = -1;
};

inline std::vector<hsize_t> sizes_of(const Coords& coords) {
  return {coords.begin(), coords.end()};
}

/// A dataspace of that shape, which may have no axes.
Id make_space(const Coords& shape);
Coords shape_of_space(hid_t space);
inline Coords shape_of(hid_t dataset) { return shape_of_space(Id(H5Dget_space(dataset))); }

/// The dataspace of `dataset`, and that of a block in memory, each with `box` selected.
std::pair<Id, Id> select_box(hid_t dataset, const Box& box, const Coords& block_shape);

/// What tells an object from all others in its file.
haddr_t address_of(hid_t object);

}  // namespace chunkwise::internal::hdf5
