#include "format/netcdf/hdf5/library.hpp"

#include <pthread.h>

#include <array>
#include <mutex>

#include "base/fail.hpp"
#include "format/netcdf/typed_attributes.hpp"

namespace chunkwise::internal::hdf5 {

namespace {

/// What the mutex guards, beside the library.
struct Shared {
  std::mutex mutex;
  H5E_auto2_t printer = nullptr;
  void* printer_data = nullptr;
  unsigned plugins = 0;
  std::exception_ptr deferred;
  /// Identifiers that were dropped while another thread had the lock. It has a mutex of its own.
  std::vector<hid_t> dropped;
  std::mutex dropped_mutex;
};

thread_local int depth = 0;

Shared& shared() {
  static Shared& instance = []() -> Shared& {
    // A child must not begin in the middle of another thread's call.
    const auto acquire = [] { std::lock(shared().mutex, shared().dropped_mutex); };
    const auto release = [] {
      shared().dropped_mutex.unlock();
      shared().mutex.unlock();
    };
    pthread_atfork(acquire, release, release);
    return *new Shared;
  }();
  return instance;
}

}  // namespace

Lock::Lock() {
  if (depth == 0) shared().mutex.lock();
  enter();
}

Lock::Lock(std::adopt_lock_t /*tag*/) { enter(); }

void Lock::enter() {
  if (depth++ != 0) return;
  Shared& state = shared();
  H5Eget_auto2(H5E_DEFAULT, &state.printer, &state.printer_data);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  // The plugins that netCDF4-python puts on the path are built for another copy of HDF5.
  H5PLget_loading_state(&state.plugins);
  H5PLset_loading_state(0);
  std::unique_lock list(state.dropped_mutex);
  const std::vector<hid_t> dropped = std::exchange(state.dropped, {});
  list.unlock();
  for (const hid_t id : dropped) H5Idec_ref(id);
}

Lock::~Lock() {
  if (--depth != 0) return;
  Shared& state = shared();
  state.deferred = nullptr;
  H5PLset_loading_state(state.plugins);
  H5Eset_auto2(H5E_DEFAULT, state.printer, state.printer_data);
  state.mutex.unlock();
}

void defer(std::exception_ptr error) { shared().deferred = std::move(error); }

std::string last_reason() {
  const char* reason = "";
  const auto keep_first = [](unsigned number, const H5E_error2_t* error, void* kept) {
    if (number == 0 && error->desc != nullptr) *static_cast<const char**>(kept) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, static_cast<void*>(&reason));
  return as_utf8(reason);
}

void fail_call() {
  if (shared().deferred) std::rethrow_exception(std::exchange(shared().deferred, nullptr));
  const std::string reason = last_reason();
  if (reason.starts_with("bad version number")) {
    fail<DataError>("it is damaged, or in a format newer than that of HDF5 {}.{}: {}",
                    H5_VERS_MAJOR, H5_VERS_MINOR, reason);
  }
  fail<DataError>("HDF5 finds it damaged or unsupported: {}", reason);
}

Id::~Id() {
  if (id_ < 0) return;
  // It must not wait: Python drops arrays with its own lock held, which a thread that has ours
  // takes to look for Ctrl-C while it waits for the network.
  if (depth == 0 && !shared().mutex.try_lock()) {
    const std::scoped_lock list(shared().dropped_mutex);
    shared().dropped.push_back(id_);
    return;
  }
  const Lock lock(std::adopt_lock);
  H5Idec_ref(id_);
}

Id make_space(const Coords& shape) {
  return Id(H5Screate_simple(shape.size(), sizes_of(shape).data(), nullptr));
}

Coords shape_of_space(hid_t space) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  Coords shape;
  for (const hsize_t extent : std::span(extents).first(rank)) {
    if (extent > INT64_MAX) fail<DataError>("it has an axis of length {}", extent);
    shape.push_back(static_cast<std::int64_t>(extent));
  }
  return shape;
}

std::pair<Id, Id> select_box(hid_t dataset, const Box& box, const Coords& block_shape) {
  Id in_file(H5Dget_space(dataset));
  Id in_memory = make_space(block_shape);
  const auto select = [&](hid_t space, const Coords& start) {
    check(H5Sselect_hyperslab(space, H5S_SELECT_SET, sizes_of(start).data(), nullptr,
                              sizes_of(box.shape).data(), nullptr));
  };
  if (!block_shape.empty()) {
    select(in_file, box.start);
    select(in_memory, Coords(block_shape.size(), 0));
  }
  return {std::move(in_file), std::move(in_memory)};
}

haddr_t address_of(hid_t object) {
  H5O_info_t info{};
  check(H5Oget_info2(object, &info, H5O_INFO_BASIC));
  return info.addr;
}

}  // namespace chunkwise::internal::hdf5
