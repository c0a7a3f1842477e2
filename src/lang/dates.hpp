#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "chunkwise/catalogue.hpp"

namespace chunkwise::internal {

/// Datetimes as int64 with CF's attributes `units` and `calendar`. Any other array stays as it is.
Array dates_as_numbers(const Array& array);

/// The comparison `symbol` of an array of times with a date, on either side. A date that is text
/// stands for its whole period, so `time <= "2001"` includes December. Empty for any other operator
/// or operands. Throws ValueError for a date that the array's calendar lacks.
std::optional<Array> compare_with_date(std::string_view symbol, std::span<const Argument> operands);

}  // namespace chunkwise::internal
