// NumPy's `interp`: many positions, on one line through a table of points.

#include "ops/index/table.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/interpolation.hpp"
#include "chunkwise/sorting.hpp"
#include "ops/arrange/parts.hpp"
#include "ops/definition.hpp"
#include "ops/interpolate/common.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// The table holds all positions, all values, and then the results before and after them.
void follow_line(std::span<const double> table, std::span<const double> positions, double* out) {
  const std::size_t count = table.size() / 2 - 1;
  const std::span xp = table.first(count);
  const std::span fp = table.subspan(count);
  std::size_t i = 0;
  const auto value_at = [&](double x) {
    if (x > xp.back()) return fp[count + 1];
    if (x < xp.front()) return fp[count];
    if (std::isnan(x) && count > 1) return x;
    i = interval_of(xp, x, i);
    if (i == count - 1 || xp[i] == x) return fp[i];
    const double slope = (fp[i + 1] - fp[i]) / (xp[i + 1] - xp[i]);
    const double from_left = slope * (x - xp[i]) + fp[i];
    if (!std::isnan(from_left)) return from_left;
    // An infinity at one end may leave a value when it is approached from the other.
    const double from_right = slope * (x - xp[i + 1]) + fp[i + 1];
    return std::isnan(from_right) && fp[i] == fp[i + 1] ? fp[i] : from_right;
  };
  for (const double x : positions) *out++ = value_at(x);
}

class Line final : public Algorithm {
 public:
  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    return {needed, {whole_region(node.inputs().front()->shape()), needed}};
  }
  [[nodiscard]] Recipe recipe() const override { return {"interp"}; }
  [[nodiscard]] bool keeps_positions() const override { return true; }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const auto loop = [length = call.inputs.front()->size()](const std::byte* table,
                                                             const std::byte* positions,
                                                             std::int64_t count, std::byte* out) {
      follow_line(std::span(reinterpret_cast<const double*>(table), length),
                  std::span(reinterpret_cast<const double*>(positions), count),
                  reinterpret_cast<double*>(out));
    };
    return answers_from_table(plan, call.inputs.front(), call.inputs.back(), float64,
                              "an interpolation in a table", loop);
  }
};

NodePtr on_line(const NodePtr& table, const NodePtr& x) {
  if (table->rank() != 1 || table->size() < 4) throw ValueError("interp needs at least one point");
  return make_node(x->shape(), float64, std::make_shared<Line>(),
                   {cast(table, float64), cast(x, float64)});
}

const Restorer kRestorer("interp", [](StoredCall& stored) {
  return on_line(stored.inputs.at(0), stored.inputs.at(1));
});

/// The values of `follow_line`, from operations that hold only a part of the table at a time.
Array on_long_line(const Array& positions, const Array& xp, const Array& fp, const Array& left,
                   const Array& right) {
  const Array x = ravel(positions);
  const Array i = clip(searchsorted(xp, x, {.side = "right"}), 1, xp.size() - 1);
  const Array x0 = take_along_axis(xp, i - 1);
  const Array x1 = take_along_axis(xp, i);
  const Array y0 = take_along_axis(fp, i - 1);
  const Array y1 = take_along_axis(fp, i);
  const Array slope = (y1 - y0) / (x1 - x0);
  Array y = slope * (x - x0) + y0;
  y = where(isnan(y), slope * (x - x1) + y1, y);
  y = where(isnan(y) & (y0 == y1), y0, y);
  y = where(x == x1, y1, where(x == x0, y0, y));
  y = where(x > layer(xp, 0, -1), right, where(x < layer(xp, 0, 0), left, y));
  return reshape(where(isnan(x), x, y), positions.shape());
}

Array as_doubles(const Array& a) {
  if (!a.dtype().is_real()) refuse_dtype("interp", a.dtype());
  return unnamed(a).astype(float64);
}

std::vector<Definition> definitions() {
  using Number = std::optional<double>;
  return {{"interp(x, xp, fp, left=None, right=None, period=None)",
           "Return, at each of `x`, the line through the points (`xp`, `fp`), which are real.",
           [](const Array& x, const Array& xp, const Array& fp, Number left, Number right,
              Number period) { return interp(x, xp, fp, {left, right, period}); }}};
}

const Catalogued kCatalogued("Calculus and interpolation", definitions);

}  // namespace

Array interp(const Array& x, const Array& xp, const Array& fp, const InterpOptions& options) {
  if (xp.ndim() != 1 || xp.shape() != fp.shape()) {
    fail<ValueError>("xp and fp must have one axis and the same length, and have shapes {} and {}",
                     to_string(Coords(xp.shape())), to_string(Coords(fp.shape())));
  }
  if (options.period == 0.0) throw ValueError("period must not be zero");
  Array positions = as_doubles(x);
  Array known = as_doubles(xp);
  Array values = as_doubles(fp);
  if (x.size() == 0) return make_array(node_of(positions), x.dims());
  if (xp.size() == 0) throw ValueError("interp needs at least one point, and xp is empty");
  if (options.period) {
    const double period = std::abs(*options.period);
    positions = positions % period;
    const Array order = argsort(known % period);
    known = take_along_axis(known % period, order);
    values = take_along_axis(values, order);
    known = concat({layer(known, 0, -1) - period, known, layer(known, 0, 0) + period});
    values = concat({layer(values, 0, -1), values, layer(values, 0, 0)});
  }
  const auto beyond = [&](std::optional<double> given, std::int64_t end) {
    return given && !options.period ? ravel(array_of(*given)) : layer(values, 0, end);
  };
  const Array left = beyond(options.left, 0);
  const Array right = beyond(options.right, -1);
  const bool is_long = known.size() > 1 && known.nbytes() > config().memory / 8;
  return make_array(
      is_long ? node_of(on_long_line(positions, known, values, left, right))
              : on_line(node_of(concat({known, values, left, right})), node_of(positions)),
      x.dims());
}

}  // namespace chunkwise
