#pragma once

#include <functional>
#include <span>
#include <string>

#include "plan/algorithm.hpp"

namespace chunkwise::internal {

/// Writes an answer for each of `count` dense `values`, from all of a table. Thread-safe.
using TableLoop = std::function<void(const std::byte* table, const std::byte* values,
                                     std::int64_t count, std::byte* answers)>;

/// The answers of type `dtype`, computed on demand. The table has one axis, and is held in plain
/// memory from the first block on. `name` is for `explain`.
PlannedPtr answers_from_table(Plan& plan, const PlannedPtr& table, const PlannedPtr& values,
                              DType dtype, const std::string& name, const TableLoop& loop);

}  // namespace chunkwise::internal
