#pragma once

#include <memory>
#include <optional>
#include <string>

#include "format/location.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

std::optional<StoredNode> open_netcdf(const Location& file, const std::string& inner);
std::optional<StoredNode> open_hdf5(const Location& file, const std::string& inner);
std::unique_ptr<Draft> begin_netcdf_draft(const Location& target, const DraftOptions& options);

/// The JSON text of how a netCDF variable or an HDF5 dataset lies in its file: its "place" among
/// the group's members, its "unlimited" dimensions and, in HDF5, its "filters" and "chunks". Empty
/// for any other array.
std::string netcdf_storage_of(const BlockArray& blocks);

/// A file whose variables another library has defined, and has left without values.
class DefinedFile {
 public:
  virtual ~DefinedFile() = default;

  /// The writer of all of a variable, whose `key` is its path in the file. Null if the variable has
  /// values already, or another type or shape, or a filter that only that library has.
  virtual std::unique_ptr<BlockWriter> begin(const std::string& key, const Coords& shape,
                                             DType dtype) = 0;
  /// After the writers have committed. Throws IoError if any write has failed.
  virtual void close() = 0;
};

/// Null if the local file at `path` is not one that this HDF5 can change.
std::unique_ptr<DefinedFile> open_defined_netcdf(const std::string& path);

}  // namespace chunkwise::internal
