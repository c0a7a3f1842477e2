#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codec/json.hpp"

namespace chunkwise::internal {

// What the CF attributes say of a quantity after it has been computed on. Units are text that
// UDUNITS can read, and are empty where they are unknown.

/// "K^2" or "(m s-1)^2", and back. A root is empty unless the units are of that form.
std::string squared_units(const std::string& units);
std::string root_of_units(const std::string& units);

/// Such as "K year-1".
std::string units_per(const std::string& units, const std::string& divisor);

/// Whether they are those of dates, such as "days since 2000-01-01".
bool counts_dates(const std::string& units);

/// Empty unless the attribute is a string.
std::string text_attribute(const Json& attrs, const char* key);
/// Empty text removes the attribute.
void set_text_attribute(Json& attrs, const char* key, const std::string& text);

/// Removes the attributes that tell which values there are, such as `valid_range`.
void forget_values(Json& attrs);

/// CF's word for "mean", "sum", "min", "max", "std", "var" or "median". Empty for any other.
std::string_view cell_method_of(std::string_view statistic);

/// Makes the units those of one of these statistics, and appends `methods` to `cell_methods`.
void describe_statistic(Json& attrs, std::string_view statistic, const std::string& methods);

/// Such as "lat: lon: mean". Empty if there is no dimension, or one with no name.
std::string cell_methods_text(const std::vector<std::string>& dims, std::string_view statistic);

}  // namespace chunkwise::internal
