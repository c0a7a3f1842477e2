#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "format/netcdf/hdf5/heap.hpp"
#include "format/netcdf/input_file.hpp"
#include "store/files/kept_open.hpp"

namespace chunkwise::internal::hdf5 {

/// Where a chunk lies in its file.
struct ChunkPlace {
  std::uint64_t offset;
  std::uint64_t size;
  /// Has a bit for each filter that was not applied.
  std::uint32_t skipped_filters;
};

struct Dimension {
  std::string name;
  /// For an unlimited one: that of its longest variable. Else 0.
  std::int64_t least_length = 0;
};

/// An HDF5 file that is being read. Objects are known by their addresses, as the library's handle
/// takes much memory and is closed when other files need one. Opening and finding need the lock.
class ReadFile {
 public:
  class Handle;

  /// A group, dataset or type, which keeps the file open.
  struct Object {
    std::shared_ptr<Handle> handle;
    Id id;

    operator hid_t() const { return id; }
  };

  explicit ReadFile(const Location& location);

  [[nodiscard]] const InputFilePtr& bytes() const { return bytes_; }
  [[nodiscard]] const Addressing& addressing() const { return addressing_; }
  [[nodiscard]] haddr_t root() const { return root_; }
  /// Whether netCDF wrote it, so that netCDF's rules hold for what was not written.
  [[nodiscard]] bool is_netcdf() const { return is_netcdf_; }

  /// Calls `work` with the lock, perhaps several times: the lock is given up whenever a part of a
  /// remote file has to be fetched, so that other files are not held up. It must not be nested.
  void locked(const std::function<void()>& work) const;

  /// The same for a remote file, but once and without fetching. Returns the offset that it missed.
  [[nodiscard]] std::optional<std::uint64_t> first_miss(const std::function<void()>& work) const;

  [[nodiscard]] Object open(haddr_t address) const;

  /// Empty if the chunk that starts at that element was never written.
  [[nodiscard]] std::optional<ChunkPlace> find_chunk(haddr_t dataset, const Coords& start) const;

  /// Those that were met so far, by the addresses of their scales.
  [[nodiscard]] std::map<haddr_t, Dimension>& dimensions() const { return dimensions_; }

 private:
  [[nodiscard]] std::shared_ptr<Handle> handle() const;
  void run_with_lock(const std::function<void()>& work) const;

  InputFilePtr bytes_;
  mutable std::exception_ptr interruption_;
  KeptOpen<std::shared_ptr<Handle>> handle_;
  Addressing addressing_;
  haddr_t root_ = 0;
  bool is_netcdf_ = false;
  mutable std::map<haddr_t, Dimension> dimensions_;
};

using ReadFilePtr = std::shared_ptr<const ReadFile>;

}  // namespace chunkwise::internal::hdf5
