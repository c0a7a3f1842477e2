#pragma once

#include <map>
#include <string>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// The dtypes of numeric attributes, by name. Some formats have more of them than JSON.
using AttrTypes = std::map<std::string, DType>;

/// Attributes, and the types that they were given with or stored in.
struct Attrs {
  /// The text of an object.
  std::string json = "{}";
  AttrTypes types{};

  /// Reads an object whose member "_chunkwise_dtypes", if it has one, names the types of others.
  /// Throws ValueError for anything else.
  static Attrs parse(const std::string& text);
  /// What `parse` reads.
  [[nodiscard]] std::string text() const;
  /// `others`, where those that have no type and the same value as here get the type from here.
  [[nodiscard]] Attrs replaced_by(Attrs others) const;
};

/// The same object on one line, without types; "{}" for no text. Throws ValueError unless it is a
/// JSON object.
std::string checked_attrs(const std::string& json);

/// Rewrites `_FillValue` as xarray needs it on a Zarr v3 array of `dtype`: the base64 of a float64
/// for floats, and else an integer. One that the dtype cannot hold is dropped. It is left alone
/// on what is not a real number.
std::string attrs_for_dtype(const std::string& json, DType dtype);

}  // namespace chunkwise::internal
