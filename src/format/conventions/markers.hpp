#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chunkwise/scalar.hpp"
#include "codec/coders/rounding.hpp"
#include "codec/json.hpp"
#include "format/attributes.hpp"

namespace chunkwise::internal {

// A marker is a stored value that means "missing", by the attribute `_FillValue` or
// `missing_value`.

/// The numbers in an attribute, which may be a list.
std::vector<Scalar> numbers_in(const Json& attrs, const char* key);

/// The integer type of the other signedness, if `_Unsigned` says that the values are of that type.
std::optional<DType> other_signedness(const Json& attrs, DType stored);

/// The value of type `stored` that `number` marks, if there is one. Floats are rounded, as they
/// were when they were written. With `_Unsigned`, the number may be of either signedness.
std::optional<Scalar> stored_marker(const Scalar& number, const Json& attrs, DType stored);

/// All markers, each once and without NaN.
std::vector<Scalar> stored_markers(const Json& attrs, DType stored);

/// What the markers and the `valid_*` attributes say of the stored values.
Validity validity_of(const std::string& attrs, DType stored);

/// Throws ValueError if an array has markers, which the lossy `codec` would alter.
void refuse_markers(const std::string& codec, const std::string& attrs, DType stored);

// netCDF fills what was never written with a default, and no attribute says so. Floats that equal
// it are missing unless there is a `_FillValue`. That goes wherever the attributes go, as an entry
// for `_FillValue` among their types while there is no such attribute.

inline constexpr double kDefaultFloatFill = 9.9692099683868690e+36;

/// Adds that entry for floats that are in a netCDF format, or have the default as their fill value.
void imply_default_fill(AttrTypes& types, const Scalar& fill_value, bool is_netcdf);

/// Whether the default marks values of type `stored`, though no attribute says so.
bool implies_default_fill(const Attrs& attrs, DType stored);

}  // namespace chunkwise::internal
