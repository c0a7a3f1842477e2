#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "format/location.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// What a handle may do, and hands on to its members.
struct NodeAccess {
  bool writable = false;
  /// By key, for the arrays that were made with `keep_bits`. Stored metadata does not record it.
  std::map<std::string, int> keep_bits{};
};

/// Empty if there is no Zarr array or group.
std::optional<StoredNode> open_zarr(const Location& location, const NodeAccess& access);

/// With no format in `options`, it takes that of the group that it is put into, or else Zarr v3.
std::unique_ptr<Draft> begin_zarr_draft(const Location& location, const DraftOptions& options);

/// The same in a zip file.
std::optional<StoredNode> open_zip(const Location& location, const std::string& inner);
std::unique_ptr<Draft> begin_zip_draft(const Location& target, const DraftOptions& options);

/// Throws ValueError unless `name`, which may have several parts, can name a member of a group.
void check_member_name(const std::string& name);

/// Throws ValueError unless the handle was opened writable.
void check_writable(bool writable, const Location& location);

}  // namespace chunkwise::internal
