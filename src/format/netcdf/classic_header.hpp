#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/netcdf/input_file.hpp"
#include "format/netcdf/typed_attributes.hpp"

namespace chunkwise::internal {

struct ClassicVariable {
  DType dtype;
  Shape shape;
  std::vector<std::string> dims;
  TypedAttributes attributes;
  std::uint64_t offset = 0;
  /// Whether its first dimension is the unlimited one.
  bool in_records = false;
  /// How many variables come before it.
  std::int64_t place = 0;
};

/// The header of a classic, 64-bit offset or CDF-5 file. netCDF's own library does not tell where
/// values lie, and reads what a truncated file lacks as zeros.
struct ClassicHeader {
  TypedAttributes attributes;
  std::map<std::string, ClassicVariable> variables;
  /// The bytes of one record of all variables that have records.
  std::int64_t record_bytes = 0;
};

/// Throws DataError.
ClassicHeader read_classic_header(const InputFile& file);

}  // namespace chunkwise::internal
