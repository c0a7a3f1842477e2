#include "format/netcdf/hdf5/driver.hpp"

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

namespace chunkwise::internal::hdf5 {

namespace {

struct DriverFile : H5FD_t {
  std::shared_ptr<Device> device;
  haddr_t allocated = 0;
};

/// Set only while a file is being opened.
const std::shared_ptr<Device>* opening = nullptr;

const DriverFile& ours(const H5FD_t* file) { return *static_cast<const DriverFile*>(file); }

template <class Work>
herr_t attempt(Work work) noexcept {
  try {
    work();
    return 0;
  } catch (...) {
    defer(std::current_exception());
    return -1;
  }
}

void read_checked(const Device& device, H5FD_mem_t kind, haddr_t offset, MutableBytes out) {
  device.read(offset, out);
  // HDF5 itself still reads the heap for the fill value of strings. It calls that raw data.
  if ((kind == H5FD_MEM_DRAW || kind == H5FD_MEM_GHEAP) &&
      out.size() == GlobalHeap::kLeastCollectionBytes && GlobalHeap::starts_collection(out)) {
    GlobalHeap(device, device.addressing).load(offset);
  }
}

Addressing addressing_of(hid_t file) {
  const Id properties(H5Fget_create_plist(file));
  hsize_t base = 0;
  check(H5Pget_userblock(properties, &base));
  Addressing addressing{.base = base};
  check(H5Pget_sizes(properties, &addressing.address_bytes, &addressing.length_bytes));
  return addressing;
}

H5FD_class_t describe_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 0)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_MAX;
#endif
  driver.name = "chunkwise";
  driver.maxaddr = INT64_MAX;
  driver.fc_degree = H5F_CLOSE_STRONG;
  driver.open = [](const char*, unsigned, hid_t, haddr_t) -> H5FD_t* {
    return opening != nullptr ? new (std::nothrow) DriverFile{{}, *opening} : nullptr;
  };
  driver.close = [](H5FD_t* file) {
    delete static_cast<DriverFile*>(file);
    return 0;
  };
  driver.query = [](const H5FD_t*, unsigned long* flags) {
    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA | H5FD_FEAT_DATA_SIEVE;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return ours(file).allocated; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    static_cast<DriverFile*>(file)->allocated = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t {
    return ours(file).device->size();
  };
  driver.get_handle = [](H5FD_t* file, hid_t, void** handle) {
    *handle = ours(file).device.get();
    return 0;
  };
  driver.read = [](H5FD_t* file, H5FD_mem_t kind, hid_t, haddr_t at, std::size_t size, void* out) {
    const MutableBytes room(static_cast<std::byte*>(out), size);
    return attempt([&] { read_checked(*ours(file).device, kind, at, room); });
  };
  driver.write = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t at, std::size_t size, const void* in) {
    return attempt(
        [&] { ours(file).device->write(at, {static_cast<const std::byte*>(in), size}); });
  };
  driver.truncate = [](H5FD_t* file, hid_t, hbool_t) {
    return attempt([&] { ours(file).device->resize(ours(file).allocated); });
  };
  std::ranges::copy(std::to_array<H5FD_mem_t>(H5FD_FLMAP_DICHOTOMY), driver.fl_map);
  return driver;
}

template <class Open>
Id with_device(const std::shared_ptr<Device>& device, bool writable, Open open) {
  static hid_t driver = -1;
  // The program may have closed the library, which forgets its drivers.
  if (H5Iget_type(driver) != H5I_VFL) {
    const H5FD_class_t description = describe_driver();
    driver = check(H5FDregister(&description));
    allow_reading_references();
    // HDF5 leaks on some damaged files, and would print "infinite loop closing library" at the end.
    static_cast<void>(std::atexit([] { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }));
  }
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_driver(access, driver, nullptr));
  // New objects are in the format of HDF5 1.8, which every netCDF-4 library reads.
  if (writable) check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
  opening = &device;
  const hid_t opened = open(access);
  opening = nullptr;
  Id file(opened);
  device->addressing = addressing_of(file);
  return file;
}

constexpr const char* kNoName = "chunkwise";

}  // namespace

Id open_file(const std::shared_ptr<Device>& device, bool writable) {
  return with_device(device, writable, [&](hid_t access) {
    return H5Fopen(kNoName, writable ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access);
  });
}

Id create_file(const std::shared_ptr<Device>& device, hid_t creation_properties) {
  return with_device(device, true, [&](hid_t access) {
    return H5Fcreate(kNoName, H5F_ACC_TRUNC, creation_properties, access);
  });
}

const Device& device_of(hid_t object) {
  const Id file(H5Iget_file_id(object));
  unsigned intent = 0;
  check(H5Fget_intent(file, &intent));
  if ((intent & H5F_ACC_RDWR) != 0) check(H5Fflush(file, H5F_SCOPE_LOCAL));
  void* device = nullptr;
  check(H5Fget_vfd_handle(file, H5P_DEFAULT, &device));
  return *static_cast<const Device*>(device);
}

}  // namespace chunkwise::internal::hdf5
