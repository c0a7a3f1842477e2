#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chunkwise/dataset.hpp"

namespace chunkwise::internal {

/// The group that holds the operand, and those above it, in which its coordinates are looked for.
std::vector<Group> groups_around(const OpenedArray& operand, bool decode);

/// From the first group that has it.
std::optional<Array> array_named(const std::vector<Group>& groups, const std::string& name);

}  // namespace chunkwise::internal
