#pragma once

#include <memory>
#include <optional>
#include <string>

#include "format/location.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// A file of one image is that array, and a file of several is a group of "0", "1" and so on. Below
/// an image lie its reduced copies, from "level1" on. Below either lies the group "dataset", which
/// has the values as "data" beside their coordinates.
std::optional<StoredNode> open_tiff(const Location& file, const std::string& inner);

/// That group, for an image of a TIFF file. Null for any other array, or none.
std::shared_ptr<StoredGroup> tiff_dataset_of(const StoredArray* array);

}  // namespace chunkwise::internal
