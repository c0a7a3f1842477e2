#pragma once

#include <memory>

#include "format/netcdf/hdf5/filters.hpp"
#include "format/netcdf/hdf5/reading.hpp"
#include "format/netcdf/variable.hpp"

namespace chunkwise::internal::hdf5 {

struct DatasetInFile {
  ReadFilePtr file;
  haddr_t address;
  Coords shape;
  Coords block_shape;
};

/// The library only finds each chunk. Workers read and decode it, outside the lock.
std::shared_ptr<BlockPlacement> place_raw_chunks(const DatasetInFile& dataset, Pipeline pipeline,
                                                 bool filters_edges);

/// The library reads and converts each block to `type`, under the lock. If `chunked`, a block is a
/// chunk.
std::shared_ptr<BlockPlacement> place_in_library(const DatasetInFile& dataset, Id type,
                                                 bool chunked);

/// Strings of variable length, from blocks of `references` into the heap.
std::shared_ptr<BlockPlacement> place_strings(const DatasetInFile& dataset,
                                              std::shared_ptr<const BlockPlacement> references);

/// For a dataset that was never written.
std::shared_ptr<BlockPlacement> place_nowhere();

}  // namespace chunkwise::internal::hdf5
