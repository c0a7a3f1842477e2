#pragma once

#include "chunkwise/error.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

/// A matrix is singular, not square or otherwise unfit. Python sees `numpy.linalg.LinAlgError`.
class LinAlgError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// An operation needs a whole matrix in memory, and the budget is too small for that.
class BudgetError : public ValueError {
 public:
  using ValueError::ValueError;
};

}  // namespace chunkwise
#pragma GCC visibility pop
