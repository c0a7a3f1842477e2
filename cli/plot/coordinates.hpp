#pragma once

#include <string>

#include "chunkwise/dataset.hpp"
#include "figure.hpp"

namespace cli {

namespace cw = chunkwise;

/// The attribute of that name if it is text, and else nothing.
std::string text_attribute(const cw::Array& array, const char* name);

/// The last part of a path or URL.
std::string array_name(const std::string& path);

/// The positions that `slice` selects along an axis, averaged in runs of `factor`. They come from
/// the coordinate, which is the array beside `stored` that is named as the dimension. Where there
/// is none, or none that is in order, they are indices.
Axis axis_of(const cw::OpenedArray& stored, std::size_t number, const cw::Slice& slice,
             std::int64_t factor);

}  // namespace cli
