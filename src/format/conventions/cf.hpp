#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chunkwise/scalar.hpp"
#include "format/attributes.hpp"

namespace chunkwise::internal {

/// The CF conventions as xarray applies them. With `x` the stored values, cast to `reinterpret_as`
/// if that is set: `where(x is missing, gap, x.astype(dtype)) * scale + offset`.
struct CfDecoding {
  /// A float, unless nothing is missing and there is only `_Unsigned` or an integer scale, or the
  /// values are times that a float would round.
  DType dtype;
  /// Of the type of `x`; never NaN.
  std::vector<Scalar> missing;
  /// Of type `dtype`.
  std::optional<Scalar> scale;
  std::optional<Scalar> offset;
  /// From `_Unsigned`: the integer type of the same size and the other signedness.
  std::optional<DType> reinterpret_as;
  /// The attributes that decoding does not use up.
  Attrs remaining_attrs;

  [[nodiscard]] bool only_masks() const { return !missing.empty() && !scale && !offset; }
  /// What a missing value becomes: NaN, or in int64 the count of NaT. Zero if none can be missing.
  [[nodiscard]] Scalar gap() const;
};

/// Empty if decoding changes nothing, as for all but real numbers. Throws DataError if a scale
/// or an offset is no number.
std::optional<CfDecoding> cf_decoding(const Attrs& attrs, DType stored);

/// Whether two objects of attributes agree in all that decoding goes by.
bool cf_same_packing(const std::string& attrs, const std::string& other);

/// Where CF wants numbers, turns the strings that stand for them in JSON back into numbers.
std::string with_cf_numbers(const std::string& attrs);

/// Those of `types` on which the decoded dtype depends, and which JSON cannot tell.
AttrTypes cf_packing_types(const AttrTypes& types);

/// Empty unless the attribute is a string.
std::string cf_text(const std::string& attrs, const char* key);

/// The members of its group that an array's attributes name as its coordinates or their bounds.
std::vector<std::string> cf_coordinate_names(const std::string& attrs);

/// Whether the attributes are those of a date, a latitude, a longitude or a map's x or y.
bool cf_has_coordinate_units(const std::string& attrs);

}  // namespace chunkwise::internal
