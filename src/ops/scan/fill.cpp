// Filling gaps from the values around them.

#include <bit>
#include <limits>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/windows.hpp"
#include "graph/complex.hpp"
#include "graph/formulas.hpp"
#include "graph/times.hpp"
#include "ops/definition.hpp"
#include "ops/scan/scan.hpp"
#include "ops/scan/vector_steps.hpp"
#include "plan/shapes/carry.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)
using namespace formulas;  // NOLINT(google-build-using-namespace)

namespace {

// Values are handled as bits, with no branches, since gaps often come at random.

/// `is_missing` is true of `missing`, with which a lane begins.
template <class Bits, class IsMissing>
Carry filling(std::int64_t limit, Bits missing, IsMissing is_missing) {
  const auto choose = [](bool is_first, Bits first, Bits second) {
    return static_cast<Bits>(second ^ ((first ^ second) & -static_cast<Bits>(is_first)));
  };
  if (limit == kNoLimit) {
    return carry_by<Bits>(missing, [=](Bits& last, Bits value) {
      return last = choose(is_missing(value), last, value);
    });
  }
  struct State {
    Bits last;
    /// How many missing values have followed it.
    std::int64_t gap;
  };
  return carry_by<Bits>(State{missing, 0}, [=](State& state, Bits value) {
    const bool is_gap = is_missing(value);
    state.gap = (state.gap + 1) & -static_cast<std::int64_t>(is_gap);
    return state.last = choose(is_gap & (state.gap <= limit), state.last, value);
  });
}

/// `Bits` holds one `Part` or, for a complex number, two. `infinity` is the bits of a part.
template <class Bits, class Part>
Carry filling_nan(std::int64_t limit, Part infinity) {
  constexpr int kPartBits = 8 * sizeof(Part);
  const auto is_nan = [infinity](Bits bits) {
    return (static_cast<Part>(bits) & std::numeric_limits<Part>::max()) > infinity;
  };
  // With the highest bit of the fraction, too.
  const auto nan = static_cast<Bits>(infinity | infinity >> 1);
  if constexpr (sizeof(Bits) == sizeof(Part)) {
    return filling(limit, nan, is_nan);
  } else {
    return filling(limit, nan | nan << kPartBits,
                   [is_nan](Bits bits) { return is_nan(bits) | is_nan(bits >> kPartBits); });
  }
}

class ForwardFill final : public CarryAlgorithm {
 public:
  ForwardFill(int axis, std::int64_t limit) : CarryAlgorithm(axis), limit_(limit) {}

  [[nodiscard]] Recipe recipe() const override { return {"ffill", packed(axis(), limit_)}; }

  [[nodiscard]] Carry carry_for(DType dtype) const override {
    if (const std::optional<Carry> fast = vector_filling(dtype, limit_)) return *fast;
    constexpr auto kSingle = std::bit_cast<std::int32_t>(std::numeric_limits<float>::infinity());
    constexpr auto kDouble = std::bit_cast<std::int64_t>(std::numeric_limits<double>::infinity());
    if (dtype == float16) return filling_nan<std::uint16_t, std::int16_t>(limit_, 0x7C00);
    if (dtype == float32) return filling_nan<std::uint32_t>(limit_, kSingle);
    if (dtype == complex128) return filling_nan<__uint128_t>(limit_, kDouble);
    return filling(limit_, kNotATime, [](std::int64_t time) { return time == kNotATime; });
  }

 private:
  std::int64_t limit_;
};

const Restorer kRestorer("ffill", [](StoredCall& stored) {
  const auto axis = stored.settings.take<int>();
  return forward_filled(stored.inputs.at(0), axis, stored.settings.take<std::int64_t>());
});

NodePtr reversed(const NodePtr& node, int axis) { return node_of(flip(make_array(node), axis)); }

/// Where the positions along an axis lie, as float64.
struct Places {
  NodePtr values;
  /// In their unit, or null.
  NodePtr max_gap;
  /// If it is set, each place is exactly `first + position * step`.
  std::optional<double> step = 1;
  double first = 0;
};

std::optional<double> even_step(const std::vector<double>& numbers) {
  if (numbers.size() < 2) return {};
  const double step = numbers[1] - numbers[0];
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] != numbers[0] + static_cast<double>(i) * step) return {};
  }
  return step;
}

/// Times count from the first, since float64 does not hold nanoseconds since 1970.
Places places_along(const Coords& shape, int axis, const GapOptions& options) {
  Places places{positions(shape, axis), options.max_gap ? constant(*options.max_gap) : nullptr};
  NodePtr& max_gap = places.max_gap;
  if (options.coords) {
    NodePtr coords = node_of(*options.coords);
    if (coords->shape() != Coords{shape[axis]}) {
      fail<ValueError>("axis {} needs {} coordinates along one axis, but their shape is {}", axis,
                       shape[axis], to_string(coords->shape()));
    }
    if (!coords->dtype().is_real() && !coords->dtype().is_time())
      refuse_dtype("interpolating between coordinates", coords->dtype());
    if (coords->dtype().is_time() && shape[axis] != 0) {
      coords = call("subtract", {coords, view(coords, IndexMap::of_box({{0}, {1}}))});
      const Scalar tick = Scalar(std::int64_t{1}).cast(coords->dtype());
      if (max_gap) max_gap = call("divide", {max_gap, tick});
      coords = call("divide", {coords, tick});
    }
    const std::vector<double> numbers = evaluate_as<double>(coords);
    if (std::ranges::adjacent_find(numbers, std::not_fn(std::less())) != numbers.end())
      throw ValueError("the coordinates must increase");
    places.values = reshaped(coords, places.values->shape());
    places.step = even_step(numbers);
    if (places.step) places.first = numbers.front();
  }
  if (max_gap && !max_gap->dtype().is_real())
    throw TypeError("max_gap must be a timedelta if the coordinates are times, and else a number");
  places.values = cast(places.values, float64);
  return places;
}

}  // namespace

NodePtr internal::forward_filled(const NodePtr& input, const Along& along, std::int64_t limit) {
  if (limit < 1) fail<ValueError>("the limit of a fill must be greater than 0, not {}", limit);
  if (!is_inexact(input->dtype()) && !input->dtype().is_time()) return input;
  return carried(input, std::make_shared<ForwardFill>(along.axis, limit), along.restarts);
}

NodePtr internal::backward_filled(const NodePtr& input, const Along& along, std::int64_t limit) {
  Along backwards = along;
  std::ranges::reverse(backwards.restarts);
  for (std::int64_t& position : backwards.restarts)
    position = input->shape()[along.axis] - position;
  return reversed(forward_filled(reversed(input, along.axis), backwards, limit), along.axis);
}

Array ffill(const Array& x, int axis, std::optional<std::int64_t> limit) {
  const Along along{normalize_axis(axis, x.ndim())};
  return make_array(forward_filled(node_of(x), along, limit.value_or(kNoLimit)), x.dims());
}

Array bfill(const Array& x, int axis, std::optional<std::int64_t> limit) {
  const Along along{normalize_axis(axis, x.ndim())};
  return make_array(backward_filled(node_of(x), along, limit.value_or(kNoLimit)), x.dims());
}

Array interpolate_na(const Array& x, int axis, const GapOptions& options) {
  const NodePtr input = node_of(x);
  const Along along{normalize_axis(axis, input->rank())};
  if (!input->dtype().is_real()) refuse_dtype("interpolate_na", input->dtype());
  const Places places = places_along(input->shape(), along.axis, options);
  const NodePtr& max_gap = places.max_gap;
  // A complex number carries a value together with its place or, in half the room, its position.
  const bool is_narrow =
      input->dtype().itemsize() <= 4 && places.step && input->shape()[along.axis] <= 1 << 24;
  const DType part = is_narrow ? float32 : float64;
  const NodePtr marks = is_narrow ? positions(input->shape(), along.axis) : places.values;
  const NodePtr points = complex_of(cast(input, part), cast(marks, part));
  const NodePtr before = forward_filled(points, along, options.limit.value_or(kNoLimit));
  const NodePtr after = backward_filled(points, along);
  if (!input->dtype().is_float()) return make_array(input, x.dims());

  const Term start = cast(real_part(before), float64);
  const Term end = cast(real_part(after), float64);
  const auto place_of = [&](const NodePtr& point) {
    const Term mark = cast(imag_part(point), float64);
    return is_narrow ? Term(mark * *places.step + places.first) : mark;
  };
  const Term width = place_of(after) - place_of(before);
  const Term line = (end - start) / width * (Term(places.values) - place_of(before)) + start;
  // A line from an infinity has no slope, but stays there.
  const NodePtr filling = cast(select(of("isnan", line), start + end, line), input->dtype());
  const Term is_filled =
      max_gap ? of("isnan", input) & (Term(max_gap) >= width) : of("isnan", input);
  return make_array(select(is_filled, filling, input), x.dims());
}

namespace {

std::vector<Definition> definitions() {
  return {
      {"ffill(x, axis, limit=None)",
       "Replace each NaN or NaT by the last value before it along `axis`. Of each gap, at most "
       "the first `limit` are replaced.",
       ffill},
      {"bfill(x, axis, limit=None)",
       "Replace each NaN or NaT by the next value after it along `axis`. Of each gap, at most "
       "the last `limit` are replaced.",
       bfill},
      {"interpolate_na(x, axis, limit=None, *, coords=None, max_gap=None)",
       "Replace each NaN between two values along `axis` by the point on the line between them. "
       "Of each gap at most the first `limit` are replaced, and none if the `coords` of those "
       "values are more than `max_gap` apart.",
       [](const Array& x, int axis, std::optional<std::int64_t> limit,
          const std::optional<Array>& coords, const std::optional<Scalar>& max_gap) {
         return interpolate_na(x, axis, {limit, coords, max_gap});
       }}};
}

const Catalogued kCatalogued("Windows and gaps", definitions);

}  // namespace

}  // namespace chunkwise
