#include "chunkwise/repetition.hpp"

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/definition.hpp"
#include "ops/scan/scan.hpp"
#include "ops/sort/search.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

enum class Repeated : std::uint8_t { EachPosition, WholeAxis };

NodePtr stretched(const NodePtr& node, int axis, std::int64_t times, Repeated what) {
  constexpr std::int64_t kManyRuns = std::int64_t{1} << 16;
  if (times < 0) fail<ValueError>("a number of repetitions must not be negative, not {}", times);
  if (times == 1) return node;
  const bool each = what == Repeated::EachPosition;
  const std::int64_t extent = node->shape()[axis];
  Coords shape = node->shape();
  shape[axis] = checked_multiply(extent, times);
  check_shape(shape, node->dtype());
  if (product(shape) == 0) return filled(shape, Scalar::zero(node->dtype()));

  if (const std::int64_t runs = each ? extent : times; runs <= kManyRuns) {
    IndexList::Builder indices;
    for (std::int64_t i = 0; i < runs; ++i)
      indices.add(each ? Run{i, 0, times} : Run{0, 1, extent});
    return view_along(node, axis, indices.build());
  }
  const int added = each ? axis + 1 : axis;
  const NodePtr split = with_new_axes(node, added);
  Coords repeated = split->shape();
  repeated[added] = times;
  return reshaped(broadcast(split, repeated), shape);
}

/// Each position, as often as `counts` says.
Array repeated_positions(const Array& counts) {
  constexpr double kTooMany = 0x1p62;
  const Array exact = counts.astype(int64);
  const std::vector<Array> facts =
      compute({min(exact), sum(exact), sum(counts, {.dtype = float64})});
  if (facts[2].item<double>() >= kTooMany) {
    throw ValueError("array is too big: the repetitions do not fit 64 bits");
  }
  if (const auto least = facts[0].item<std::int64_t>(); least < 0) {
    fail<ValueError>("a number of repetitions must not be negative, not {}", least);
  }
  return make_array(search(scan(node_of(exact), 0, Fold::Sum),
                           positions({facts[1].item<std::int64_t>()}, 0),
                           Question::CountNotGreater));
}

}  // namespace

Array repeat(const Array& a, const Operand& repeats, std::optional<int> axis) {
  const Array from = axis && a.ndim() != 0 ? a : reshape(a, {-1});
  const int along = normalize_axis(axis.value_or(0), from.ndim());
  const Array counts = array_of(repeats);
  if (!counts.dtype().is_integer() && !counts.dtype().is_bool() && counts.size() != 0) {
    fail<TypeError>("repeats must be integers, not {}", counts.dtype().name());
  }
  const std::int64_t extent = from.shape()[along];
  if (counts.ndim() > 1 || (counts.size() != 1 && counts.size() != extent)) {
    fail<ValueError>("repeats of shape {} do not fit an axis of {} positions",
                     to_string(Coords(counts.shape())), extent);
  }
  NodePtr node = node_of(from);
  if (counts.size() == 1) {
    node = stretched(node, along, counts.item<std::int64_t>(), Repeated::EachPosition);
  } else if (extent != 0) {
    node = node_of(take(from, repeated_positions(counts), along));
  }
  return make_array(std::move(node), from.dims(), typed_attrs(from));
}

Array tile(const Array& a, const Shape& repetitions) {
  const auto count = static_cast<int>(repetitions.size());
  if (count > kMaxRank) fail<ValueError>("an array has at most {} axes, not {}", kMaxRank, count);
  Array from = a;
  while (from.ndim() < count) from = expand_dims(from, 0);
  NodePtr node = node_of(from);
  for (int i = 0; i < count; ++i) {
    node = stretched(node, from.ndim() - count + i, repetitions[i], Repeated::WholeAxis);
  }
  return make_array(std::move(node), from.dims(), typed_attrs(from));
}

std::vector<Array> unstack(const Array& a, int axis) {
  if (a.ndim() == 0) throw ValueError("unstack needs an array with at least one axis");
  const int along = normalize_axis(axis, a.ndim());
  const std::int64_t count = a.shape()[along];
  Key key(along + 1, Slice{});
  std::vector<Array> parts;
  parts.reserve(count);
  for (std::int64_t position = 0; position < count; ++position) {
    key.back() = position;
    parts.push_back(a[key]);
  }
  return parts;
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Coords common;
  for (const Shape& shape : shapes) {
    check_shape(shape, bool_);
    common = internal::broadcast_shapes(common, shape);
  }
  return common.to_shape();
}

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays) {
  Shape common;
  for (const Array& array : arrays) common = broadcast_shapes({common, array.shape()});
  std::vector<Array> views;
  views.reserve(arrays.size());
  for (const Array& array : arrays) views.push_back(broadcast_to(array, common));
  return views;
}

namespace {

std::vector<Definition> definitions() {
  return {
      {"repeat(a, repeats, axis=None)",
       "Repeat each position along an axis, or each element, by one count or by one for each. The "
       "counts are summed at once, for the shape.",
       repeat},
      {"tile(A, reps)", "Repeat the whole array, that many times along each of the last axes.",
       tile},
      {"unstack(x, /, *, axis=0)", "Return a view of each position along an axis.", unstack},
      {"broadcast_arrays(*arrays)", "Return read-only views that all have the common shape.",
       broadcast_arrays},
      {"broadcast_shapes(*shapes)", "Return the shape that arrays of these shapes broadcast to.",
       [](const Argument& given) {
         std::vector<Shape> shapes;
         for (const Argument& shape : std::get<Argument::Sequence>(given.content).items)
           shapes.push_back(shape.integers());
         return broadcast_shapes(shapes);
       }},
  };
}

const Catalogued kCatalogued("Rearranging", definitions);

}  // namespace

}  // namespace chunkwise
