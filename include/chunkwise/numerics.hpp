#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/axes.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/manipulation.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

// All are lazy and follow NumPy.

struct GradientOptions {
  /// One step for all axes, or for each axis a step or its coordinates, which are evaluated at
  /// once.
  std::vector<Operand> spacing{};
  Axes axis{};
  int edge_order = 1;
};

/// The derivative along each axis, by central differences inside and one-sided ones at the edges.
std::vector<Array> gradient(const Array& f, const GradientOptions& options = {});

struct TrapezoidOptions {
  /// Where the values lie. Without it they are `dx` apart.
  std::optional<Array> x{};
  Operand dx = 1.0;
  int axis = -1;
};

Array trapezoid(const Array& y, const TrapezoidOptions& options = {});

/// For each element, the choice of the first condition that holds, or else `otherwise`.
Array select(const std::vector<Array>& conditions, const std::vector<Operand>& choices,
             const Operand& otherwise = 0);

struct ClosenessOptions {
  Operand rtol = 1e-5;
  Operand atol = 1e-8;
  bool equal_nan = false;
};

/// Whether each element of `a` is within `atol + rtol * abs(b)` of that of `b`.
Array isclose(const Operand& a, const Operand& b, const ClosenessOptions& options = {});
/// Whether all are, which is evaluated at once.
bool allclose(const Operand& a, const Operand& b, const ClosenessOptions& options = {});
/// Whether the two have the same shape and equal elements, which is evaluated at once.
bool array_equal(const Array& a, const Array& b, bool equal_nan = false);

/// The weights of an average sum to zero.
class ZeroDivisionError : public Error {
 public:
  using Error::Error;
};

struct AverageOptions {
  Axes axis{};
  /// Of the array's shape, or of its extents along `axis`. Their sums are checked at once.
  std::optional<Array> weights{};
  bool keepdims = false;
};

Array average(const Array& a, const AverageOptions& options = {});

struct CovarianceOptions {
  /// More variables, with the same observations.
  std::optional<Array> y{};
  /// Whether each row is a variable. Otherwise each column is.
  bool rowvar = true;
  /// NumPy's `ddof`.
  double correction = 1;
  /// How often each observation was made, and how much it counts. Both are checked at once.
  std::optional<Array> fweights{};
  std::optional<Array> aweights{};
  std::optional<DType> dtype{};
};

Array cov(const Array& m, const CovarianceOptions& options = {});
Array corrcoef(const Array& x, const CovarianceOptions& options = {});

/// Each list has one pair for all axes, or one for each.
struct PadOptions {
  /// Any of NumPy's. "empty" gives zeros.
  std::string mode = "constant";
  std::vector<PadValues> constant_values{};
  /// Where a "linear_ramp" ends. By default at 0.
  std::vector<PadValues> end_values{};
  /// How many positions "maximum", "minimum", "mean" and "median" take. By default all.
  std::vector<PadWidth> stat_length{};
  /// "even" or "odd", for "reflect" and "symmetric".
  std::optional<std::string> reflect_type{};
};

Array pad(const Array& a, const std::vector<PadWidth>& widths, const PadOptions& options);

}  // namespace chunkwise
#pragma GCC visibility pop
