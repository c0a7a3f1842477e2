#pragma once

#include <string>

#include "format/location.hpp"

namespace chunkwise::internal {

/// A clause on what a local file or folder holds that is in none of our formats, such as "it looks
/// like GRIB". Empty if there is nothing to tell.
std::string foreign_content(const Location& location);

/// Throws ValueError if a new Zarr folder at `target` would be called like a file of a format that
/// is not written, as "cells.tif" is.
void refuse_foreign_suffix(const Location& target);

}  // namespace chunkwise::internal
