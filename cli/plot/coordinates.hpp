#pragma once

#include <string>

#include "chunkwise/dataset.hpp"
#include "figure.hpp"

namespace cli {

namespace cw = chunkwise;

/// The positions that `slice` selects along an axis of one of the dataset's arrays, averaged in
/// runs of `factor`. They come from the coordinate, which is the array that is named as the
/// dimension. Where there is none, or none that is in order, they are indices.
Axis axis_of(const cw::Dataset& dataset, const cw::Array& array, std::size_t number,
             const cw::Slice& slice, std::int64_t factor);

}  // namespace cli
