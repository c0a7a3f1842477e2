#pragma once

#include <cstdint>
#include <memory>

#include "format/netcdf/variable.hpp"

namespace chunkwise::internal {

/// A partition for values that have none: each block is a run of them in C order. Throws DataError
/// for a shape that is past a limit.
ArrayGeometry geometry_of_runs(const Coords& shape, const Scalar& fill_value);

/// Uncompressed values in C order from `offset` on, in blocks of `geometry_of_runs`. With a
/// `record_stride`, that many bytes lie from one index of the first axis to the next.
std::shared_ptr<BlockPlacement> place_records(InputFilePtr file, const ArrayGeometry& geometry,
                                              std::uint64_t offset,
                                              std::uint64_t record_stride = 0);

}  // namespace chunkwise::internal
