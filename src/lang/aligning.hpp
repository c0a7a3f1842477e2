#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "chunkwise/catalogue.hpp"

namespace chunkwise::internal {

/// `array` with its axes in the order of `dims`, and one of extent 1 for each name that it lacks.
/// Empty unless each of its axes has a name of its own among those.
std::optional<Array> arranged_as(const Array& array, const Dims& dims);

/// Whether the operation of that name broadcasts its arrays against each other.
bool is_elementwise(std::string_view operation);

/// If the arrays among `arguments` give one position different names, and one of them has the
/// dimensions of all, arranges the others as that one. It makes no outer product, since dimensions
/// such as "lat" and "latitude" are more often one axis than two.
void align_by_name(std::span<Argument> arguments);

}  // namespace chunkwise::internal
