#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "format/changes.hpp"
#include "format/location.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// The `keep_bits` that an array was made with, which its stored metadata does not record.
struct Rounding {
  std::optional<int> keep_bits{};
  std::shared_ptr<Changes> changes{};
  std::uint64_t replacements = changes ? changes->replacements.load() : 0;

  /// Empty once another array has taken the place of that one.
  [[nodiscard]] std::optional<int> current_bits() const {
    return changes && changes->replacements == replacements ? keep_bits : std::nullopt;
  }
};

/// What a handle may do, and hands on to its members.
struct NodeAccess {
  bool writable = false;
  /// By key, for the arrays that round.
  std::map<std::string, Rounding> roundings{};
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
