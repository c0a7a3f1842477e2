// Derivatives and integrals. They use NumPy's formulas in its order, and so round as it does.

#include <array>

#include "api/axes.hpp"
#include "base/fail.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/numerics.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/arrange/parts.hpp"
#include "ops/definition.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

constexpr Slice kEarlier{.stop = -1};
constexpr Slice kLater{.start = 1};

/// The differences of `f` along one axis.
class Differences {
 public:
  Differences(Array f, int axis, const Operand& spacing)
      : f_(std::move(f)), axis_(axis), steps_(unnamed(array_of(spacing))) {
    const Scalar* number = spacing.scalar();
    is_weak_ = number != nullptr && number->is_weak() && number->dtype().is_real();
    if (steps_.ndim() == 0) return;
    if (steps_.ndim() != 1 || steps_.size() != f_.shape()[axis]) {
      fail<ValueError>("distances of shape {} do not match axis {}, which has {} positions",
                       to_string(Coords(steps_.shape())), axis, f_.shape()[axis]);
    }
    steps_ = diff(steps_.dtype().is_integer() ? steps_.astype(float64) : steps_);
    const Array first = steps_[{0}];
    steps_ = all(steps_ == first).item<bool>() ? array_of(first.item())
                                               : laid_along(steps_, axis, f_.ndim());
  }

  [[nodiscard]] Array inside() const {
    const std::array around{sliced(f_, axis_, {0, -2}), sliced(f_, axis_, {1, -1}),
                            sliced(f_, axis_, {.start = 2})};
    if (is_even()) return (around[2] - around[0]) / typed(2.0 * steps_);
    const Array before = sliced(steps_, axis_, kEarlier);
    const Array after = sliced(steps_, axis_, kLater);
    return -after / (before * (before + after)) * around[0] +
           (after - before) / (before * after) * around[1] +
           before / (after * (before + after)) * around[2];
  }

  [[nodiscard]] Array at_start(int order) const {
    if (order == 1) return (value(1) - value(0)) / typed(step(0));
    if (is_even()) return weighted(0, -1.5 / steps_, 2.0 / steps_, -0.5 / steps_);
    const Array near = step(0);
    const Array far = step(1);
    return weighted(0, -(2.0 * near + far) / (near * (near + far)), (near + far) / (near * far),
                    -near / (far * (near + far)));
  }

  [[nodiscard]] Array at_end(int order) const {
    if (order == 1) return (value(-1) - value(-2)) / typed(step(-1));
    if (is_even()) return weighted(-3, 0.5 / steps_, -2.0 / steps_, 1.5 / steps_);
    const Array near = step(-1);
    const Array far = step(-2);
    return weighted(-3, near / (far * (far + near)), -(near + far) / (far * near),
                    (2.0 * near + far) / (near * (far + near)));
  }

 private:
  [[nodiscard]] bool is_even() const { return steps_.ndim() == 0; }
  [[nodiscard]] Array value(std::int64_t position) const { return layer(f_, axis_, position); }
  [[nodiscard]] Array step(std::int64_t position) const {
    return is_even() ? steps_ : layer(steps_, axis_, position);
  }

  /// What is made of a plain number takes the type of the values, as in Python.
  [[nodiscard]] Array typed(const Array& factor) const {
    return is_weak_ && (f_.dtype().is_float() || f_.dtype().is_complex())
               ? factor.astype(f_.dtype())
               : factor;
  }

  [[nodiscard]] Array weighted(std::int64_t first, const Array& a, const Array& b,
                               const Array& c) const {
    return typed(a) * value(first) + typed(b) * value(first + 1) + typed(c) * value(first + 2);
  }

  Array f_;
  int axis_;
  /// One number if all are equal. Otherwise they lie along the axis.
  Array steps_;
  bool is_weak_ = false;
};

std::vector<Definition> definitions() {
  return {
      {"gradient(f, *varargs, axis=None, edge_order=1)",
       "Return the derivative along each axis, by central differences. `varargs` is one step for "
       "all axes, or for each a step or its coordinates.",
       [](const Array& f, const Argument& spacing, const Axes& axis, int edge_order) {
         GradientOptions options{.axis = axis, .edge_order = edge_order};
         for (const Argument& each : std::get<Argument::Sequence>(spacing.content).items)
           options.spacing.push_back(each.operand());
         const std::vector<Array> slopes = gradient(f, options);
         return slopes.size() == 1 ? Argument{slopes.front()} : tuple_of(slopes);
       }},
      {"trapezoid(y, x=None, dx=1.0, axis=-1)", "Integrate along an axis by the trapezoidal rule.",
       [](const Array& y, const std::optional<Array>& x, const Operand& dx, int axis) {
         return trapezoid(y, {x, dx, axis});
       }},
  };
}

const Catalogued kCatalogued("Calculus and interpolation", definitions);

}  // namespace

std::vector<Array> gradient(const Array& f, const GradientOptions& options) {
  const std::vector<int> axes = axis_list(options.axis, f.ndim());
  std::vector<Operand> spacing = options.spacing;
  if (spacing.empty()) spacing.emplace_back(1.0);
  if (spacing.size() == 1 && array_of(spacing.front()).ndim() == 0)
    spacing = std::vector(axes.size(), spacing.front());
  if (spacing.size() != axes.size())
    fail<TypeError>("{} spacings were given for {} axes", spacing.size(), axes.size());
  const int order = options.edge_order;
  if (order != 1 && order != 2) fail<ValueError>("edge_order must be 1 or 2, not {}", order);

  DType dtype = f.dtype().is_integer() || f.dtype().is_bool() ? float64 : f.dtype();
  if (dtype.is_datetime()) dtype = DType::timedelta(dtype.time_unit(), dtype.time_multiplier());
  // Subtraction refuses bools, as it should.
  const Array values = f.dtype().is_bool() ? f : f.astype(dtype);
  std::vector<Array> slopes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (f.shape()[axes[i]] <= order) {
      fail<ValueError>("axis {} is too small for a gradient: it has {} positions, and needs {}",
                       axes[i], f.shape()[axes[i]], order + 1);
    }
    const Differences differences(values, axes[i], spacing[i]);
    const Array whole =
        concat({differences.at_start(order).astype(dtype), differences.inside().astype(dtype),
                differences.at_end(order).astype(dtype)},
               axes[i]);
    slopes.push_back(make_array(node_of(whole), f.dims()));
  }
  return slopes;
}

Array trapezoid(const Array& y, const TrapezoidOptions& options) {
  const int axis = normalize_axis(options.axis, y.ndim());
  Operand steps = options.dx;
  if (const std::optional<Array>& x = options.x) {
    steps =
        x->ndim() == 1 ? laid_along(diff(*x), axis, y.ndim()) : diff(unnamed(*x), 1, options.axis);
  }
  return sum(multiply(steps, sliced(y, axis, kLater) + sliced(y, axis, kEarlier)) / 2.0,
             {.axis = options.axis});
}

}  // namespace chunkwise
