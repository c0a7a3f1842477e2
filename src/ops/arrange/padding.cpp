// The modes of `pad` that compute new values, and its definition for all modes.

#include <algorithm>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "chunkwise/numerics.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/arrange/parts.hpp"
#include "ops/definition.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

constexpr Slice kReversed{.step = -1};

Array repeated(const Array& border, int axis, std::int64_t width) {
  Shape shape = border.shape();
  shape[axis] = width;
  return broadcast_to(border, shape);
}

/// `width` positions on the line from `end` towards `edge`, rounded as `np.linspace` does.
Array ramp(const Scalar& end, const Array& edge, int axis, std::int64_t width) {
  if (!edge.dtype().is_number()) refuse_dtype("a linear ramp", edge.dtype());
  const Array rise = edge.astype(promote_types(edge.dtype(), float64)) - end;
  const Array places = laid_along(arange(width), axis, edge.ndim());
  const Array line = places * (rise / width);
  if (!edge.dtype().is_integer()) return (line + end).astype(edge.dtype());
  // NumPy divides in another order if any line is flat, which shows once it is rounded down.
  return floor(where(any(rise == 0), places / width * rise, line) + end).astype(edge.dtype());
}

Array with_ramps(const Array& a, int axis, const PadWidth& width, const PadValues& ends) {
  const Array after = ramp(ends.second, layer(a, axis, -1), axis, width.second);
  return concat(
      {ramp(ends.first, layer(a, axis, 0), axis, width.first), a, sliced(after, axis, kReversed)},
      axis);
}

Array with_statistics(const Array& a, int axis, const PadWidth& width, const std::string& mode,
                      const PadWidth& lengths) {
  if (lengths.first < 0 || lengths.second < 0) throw ValueError("stat_length must not be negative");
  const bool is_extreme = mode == "maximum" || mode == "minimum";
  const auto statistic = [&](const Slice& part) {
    const Array value = reduce(is_extreme ? mode.substr(0, 3) : mode, sliced(a, axis, part),
                               {.axis = axis, .keepdims = true});
    return (a.dtype().is_integer() && !is_extreme ? rint(value) : value).astype(a.dtype());
  };
  const std::int64_t extent = a.shape()[axis];
  const Array before = statistic({0, lengths.first});
  const Array after = std::min(lengths.first, lengths.second) >= extent
                          ? before
                          : statistic({.start = extent - std::min(lengths.second, extent)});
  return concat({repeated(before, axis, width.first), a, repeated(after, axis, width.second)},
                axis);
}

/// Mirrors the values through the points at the edges, again and again if they are too few.
Array with_odd_reflections(Array a, int axis, PadWidth left, bool repeats_edge) {
  const std::int64_t skipped = repeats_edge ? 0 : 1;
  const std::int64_t period = a.shape()[axis] - skipped;
  while (left.first > 0 || left.second > 0) {
    const std::int64_t most = (a.shape()[axis] - skipped) / period * period;
    const auto mirrored = [&](const Array& inwards, std::int64_t& wanted) {
      const std::int64_t count = std::min(most, wanted);
      wanted -= count;
      return (2 * layer(inwards, axis, 0) - sliced(inwards, axis, {skipped, skipped + count}))
          .astype(a.dtype());
    };
    a = concat({sliced(mirrored(a, left.first), axis, kReversed), a,
                mirrored(sliced(a, axis, kReversed), left.second)},
               axis);
  }
  return a;
}

bool is_statistic(const std::string& mode) {
  return mode == "maximum" || mode == "minimum" || mode == "mean" || mode == "median";
}

Array with_computed_borders(const Array& a, int axis, const PadWidth& width,
                            const PadOptions& options) {
  const std::int64_t extent = a.shape()[axis];
  if (options.mode == "linear_ramp") {
    const auto& ends = options.end_values;
    return with_ramps(
        a, axis, width,
        ends.empty() ? PadValues(0, 0) : for_axis(ends, axis, a.ndim(), "end values"));
  }
  if (is_statistic(options.mode)) {
    const auto& lengths = options.stat_length;
    return with_statistics(
        a, axis, width, options.mode,
        lengths.empty() ? PadWidth(extent, extent) : for_axis(lengths, axis, a.ndim(), "lengths"));
  }
  if (extent == 1) return repeated(a, axis, width.first + 1 + width.second);
  return with_odd_reflections(a, axis, width, options.mode == "symmetric");
}

/// Reads `np.pad`'s spellings: one value, one pair, or either of those for each axis, in a list or
/// by the numbers of the axes.
template <class T>
std::vector<std::pair<T, T>> pairs_of(const Argument& value, int rank,
                                      T (Argument::*convert)() const) {
  using Sequence = Argument::Sequence;
  const auto pair_of = [&](const Argument& item) {
    const auto* sequence = item.as<Sequence>();
    if (sequence == nullptr) return std::pair((item.*convert)(), (item.*convert)());
    if (sequence->items.empty() || sequence->items.size() > 2) {
      throw ValueError("pad takes a number, a pair, or one pair for each axis");
    }
    return std::pair((sequence->items.front().*convert)(), (sequence->items.back().*convert)());
  };
  if (value.as<Argument::None>() != nullptr) return {};
  const auto* all = value.as<Sequence>();
  std::vector<std::pair<T, T>> pairs;
  if (all != nullptr && all->form == Sequence::Form::Mapping) {
    pairs.resize(rank);
    for (const Argument& entry : all->items) {
      const std::vector<Argument>& both = std::get<Sequence>(entry.content).items;
      pairs[normalize_axis(both.front().small_integer(), rank)] = pair_of(both.back());
    }
  } else if (all != nullptr && std::ranges::any_of(all->items, &Argument::as<Sequence>)) {
    for (const Argument& item : all->items) pairs.push_back(pair_of(item));
  } else {
    pairs.push_back(pair_of(value));
  }
  return pairs;
}

std::vector<Definition> definitions() {
  return {
      {R"(pad(array, pad_width, mode="constant", *, constant_values=None, end_values=None, stat_length=None, reflect_type=None))",
       "Grow an array at its edges, in any of NumPy's modes.",
       [](const Array& a, const Argument& widths, const std::string& mode,
          const Argument& constants, const Argument& ends, const Argument& lengths,
          const std::optional<std::string>& reflect_type) {
         return pad(a, pairs_of(widths, a.ndim(), &Argument::integer),
                    PadOptions{mode, pairs_of(constants, a.ndim(), &Argument::scalar),
                               pairs_of(ends, a.ndim(), &Argument::scalar),
                               pairs_of(lengths, a.ndim(), &Argument::integer), reflect_type});
       }}};
}

const Catalogued kCatalogued("Rearranging", definitions);

}  // namespace

Array pad(const Array& a, const std::vector<PadWidth>& widths, const PadOptions& options) {
  const std::string& mode = options.mode;
  const bool reflects = mode == "reflect" || mode == "symmetric";
  const bool copies = reflects || mode == "constant" || mode == "edge" || mode == "wrap";
  if (!copies && !is_statistic(mode) && mode != "linear_ramp" && mode != "empty") {
    fail<ValueError>(
        "unknown mode '{}'; use constant, edge, reflect, symmetric, wrap, linear_ramp, maximum, "
        "minimum, mean, median or empty",
        mode);
  }
  const auto refuse_if = [&](bool is_misplaced, std::string_view option) {
    if (is_misplaced) fail<ValueError>("mode '{}' takes no {}", mode, option);
  };
  refuse_if(!options.constant_values.empty() && mode != "constant", "constant_values");
  refuse_if(!options.end_values.empty() && mode != "linear_ramp", "end_values");
  refuse_if(!options.stat_length.empty() && !is_statistic(mode), "stat_length");
  refuse_if(options.reflect_type && !reflects, "reflect_type");
  if (mode == "empty") return pad(a, widths);
  if (copies && options.reflect_type != "odd") return pad(a, widths, mode, options.constant_values);

  // This checks the widths, and that no empty axis is to grow.
  Array result = pad(a, widths, "edge");
  if (a.size() == 0) return result;
  result = a;
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const PadWidth width = for_axis(widths, axis, a.ndim(), "widths");
    if (width != PadWidth(0, 0)) result = with_computed_borders(result, axis, width, options);
  }
  return make_array(node_of(result), a.dims(), typed_attrs(a));
}

}  // namespace chunkwise
