#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/file_array.hpp"
#include "format/netcdf/input_file.hpp"

namespace chunkwise::internal {

/// How the blocks of one variable lie in its file. Thread-safe.
class BlockPlacement {
 public:
  virtual ~BlockPlacement() = default;

  /// Fills `out` as `BlockReader` does, but in the stored byte order. False if the block was never
  /// written.
  virtual bool read(const Coords& block, const Value& file, MutableBytes out,
                    Scratch& scratch) const = 0;
  /// What `read` will ask of a remote `file`. Throws DataError if the file ends first.
  [[nodiscard]] virtual std::vector<ByteRange> ranges(const Coords& /*block*/) const { return {}; }
  [[nodiscard]] virtual std::int64_t stored_bytes() const = 0;
  /// Looks up where all blocks lie, so that reading them will need none of the file's metadata.
  virtual void find_all() const {}
};

/// All that is known of a netCDF variable or an HDF5 dataset.
struct FileVariable {
  InputFilePtr file;
  std::string path;
  ArrayGeometry geometry;
  bool big_endian = false;
  /// What is stored may be shorter than an unlimited dimension, and `padding` makes up the rest.
  Coords stored_shape;
  Scalar padding;
  std::vector<std::string> dims;
  Attrs attrs;
  std::string codec = "none";
  /// Null if no block was ever written.
  std::shared_ptr<const BlockPlacement> placement;

  // What netCDF's library would report besides, and xarray keeps for writing a like file.

  /// Rises in the order in which the group's members were defined.
  std::int64_t place = 0;
  std::vector<std::string> unlimited_dims{};
  /// Each filter with its first parameter. Only HDF5 has them, or chunks.
  std::optional<std::map<std::string, unsigned>> filters{};
  bool is_chunked = false;
};

std::shared_ptr<StoredArray> make_variable_array(FileVariable variable);

/// What the groups of both kinds of file have in common.
class FileGroup : public StoredGroup {
 public:
  [[nodiscard]] std::optional<StoredNode> member(const std::string& name) const final;
  void edit_attrs(const AttrsEdit& edit) final;
  void erase(const std::string& name) final;

 private:
  /// For a direct member. A DataError need not name the path.
  [[nodiscard]] virtual std::optional<StoredNode> child(const std::string& name) const = 0;
};

}  // namespace chunkwise::internal
