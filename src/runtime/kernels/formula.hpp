#pragma once

#include <string_view>
#include <vector>

#include "jit/program.hpp"
#include "runtime/reading/input.hpp"

namespace chunkwise::internal {

/// The elements of an input that one operand of a formula takes.
struct Access {
  /// Null if the operand is the indices of the map's one axis themselves.
  InputPtr input;
  IndexMap map;

  [[nodiscard]] DType dtype() const { return input ? input->dtype() : int64; }
  [[nodiscard]] bool has_blocks() const { return input && !input->is_plain(); }
};

/// A program over the positions of `shape`, with what its inputs and scalars stand for.
struct Formula {
  Coords shape;
  Program program{};
  std::vector<Access> accesses{};
  std::vector<Scalar> scalars{};
};

}  // namespace chunkwise::internal
