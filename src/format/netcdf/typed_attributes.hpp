#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "codec/json.hpp"
#include "format/stored.hpp"

namespace chunkwise::internal {

/// The text itself if it is UTF-8. Anything else is taken for Latin-1, as in a unit such as "°C".
std::string as_utf8(std::string_view text);

/// The attributes of a variable or a group, as they are gathered from a file.
struct TypedAttributes {
  Json values = Json::object();
  AttrTypes types;
  /// A `_FillValue` of text, as it is stored.
  std::optional<std::string> fill_bytes{};

  /// One number stands alone, and any other count makes a list.
  void add_numbers(const std::string& name, DType dtype, ByteView numbers);
  void add_text(const std::string& name, std::string text);
  /// Makes these the attributes of a variable of type `stored`, and returns the dtype that is
  /// meant.
  /// netCDF has no bool, so xarray stores bytes with the attribute dtype="bool", which this
  /// removes.
  DType apply_to_variable(DType stored);
};

/// What netCDF reads where nothing was written: the `_FillValue`, or else the type's default.
Scalar netcdf_fill_value(const Json& attrs, DType dtype);

}  // namespace chunkwise::internal
