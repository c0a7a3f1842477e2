#pragma once

#include <cstddef>

namespace chunkwise::internal {

/// Calls `visit(i)` for each `i` below `count`, taking turns among four distant stretches.
/// Neighbours in smooth data add to the same counter, so in order each would wait for the last.
template <class Visitor>
void in_turns(std::size_t count, Visitor visit) {
  const std::size_t quarter = count / 4;
  for (std::size_t i = 0; i < quarter; ++i) {
    visit(i);
    visit(i + quarter);
    visit(i + 2 * quarter);
    visit(i + 3 * quarter);
  }
  for (std::size_t i = 4 * quarter; i < count; ++i) visit(i);
}

}  // namespace chunkwise::internal
