#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "base/times.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/elementwise.hpp"
#include "ops/definition.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;

namespace {

/// Holds every 64-bit integer.
long double exactly(const Scalar& integer) {
  if (integer.dtype() == uint64) return integer.as<std::uint64_t>();
  return integer.as<std::int64_t>();
}

Scalar weak_integer(long double value) {
  if (value < INT64_MIN || value > UINT64_MAX) {
    return Scalar::huge_integer(static_cast<double>(value));
  }
  return value < 0 ? Scalar(static_cast<std::int64_t>(value))
                   : Scalar(static_cast<std::uint64_t>(value));
}

/// Python's arithmetic on two numbers, which is how NumPy works out a range.
template <class Arithmetic>
Scalar calculate(const Scalar& a, Arithmetic arithmetic, const Scalar& b) {
  if (!a.dtype().is_float() && !b.dtype().is_float()) {
    const long double result = arithmetic(exactly(a), exactly(b));
    if (std::is_same_v<Arithmetic, std::divides<>>) return static_cast<double>(result);
    return weak_integer(result);
  }
  if (common_type(std::vector<Term>{a, b}) == float32) {
    return Scalar(arithmetic(a.as<float>(), b.as<float>())).cast(float32);
  }
  const Scalar result = arithmetic(a.as<double>(), b.as<double>());
  return a.is_weak() && b.is_weak() ? result : result.cast(float64);
}

std::int64_t range_length(const Scalar& start, const Scalar& stop, const Scalar& step) {
  if (step.as<double>() == 0) fail<ValueError>("arange: the step is zero");
  const Scalar span = calculate(stop, std::minus(), start);
  const auto steps = calculate(span, std::divides(), step).as<double>();
  // The quotient underflows if the step is vast.
  if (steps == 0 && span.as<double>() != 0) return std::signbit(steps) ? 0 : 1;
  if (!(std::abs(steps) < 0x1p63)) {
    fail<ValueError>("arange: cannot compute the length from {} to {} in steps of {}",
                     start.to_string(), stop.to_string(), step.to_string());
  }
  return std::max<std::int64_t>(0, static_cast<std::int64_t>(std::ceil(steps)));
}

/// With a datetime for `start`, `stop` may also be the distance from it.
Array time_range(const Scalar& start, const Scalar& stop, const Scalar& step,
                 std::optional<DType> dtype) {
  const auto as_time = [](const Scalar& given) {
    if (given.dtype().is_text()) return given.cast(datetime_type_of(given.to_string()));
    if (is_inexact(given.dtype())) refuse_dtype("arange of times", given.dtype());
    return given.dtype().is_time() ? given : given.cast(DType::timedelta(TimeUnit::Generic));
  };
  const std::array given{as_time(start), as_time(stop), as_time(step)};
  DType type = common_type(std::vector<Term>(given.begin(), given.end()));
  if (dtype && dtype->time_unit() != TimeUnit::Generic) type = *dtype;
  if (given[2].dtype().is_datetime() || type.is_datetime() != given[0].dtype().is_datetime()) {
    throw ValueError("arange: datetimes need a datetime to start at, and a timedelta for a step");
  }
  const auto count = [&](const Scalar& time) {
    const auto steps = time.cast(with_step_of(time.dtype().kind(), type)).as<std::int64_t>();
    if (steps == kNotATime) throw ValueError("arange: a bound or the step is NaT");
    return Scalar(steps);
  };
  const bool is_distance = type.is_datetime() && given[1].dtype().is_timedelta();
  const Scalar end = calculate(count(given[1]), std::plus(), is_distance ? count(given[0]) : 0);
  return arange(count(given[0]), end, count(given[2])).astype(type);
}

NodePtr evenly_spaced(double start, double stop, std::int64_t num, bool endpoint) {
  if (num < 0) fail<ValueError>("Number of samples, {}, must be non-negative.", num);
  const auto intervals = static_cast<double>(endpoint ? num - 1 : num);
  const double span = stop - start;
  const NodePtr position = positions({num}, 0);
  NodePtr offset;
  if (intervals <= 0) {
    offset = call("multiply", {position, span});
  } else if (span / intervals == 0) {
    offset = call("multiply", {call("divide", {position, intervals}), span});
  } else {
    offset = call("multiply", {position, span / intervals});
  }
  const NodePtr values = call("add", {offset, start});
  return endpoint && num > 1 ? select(call("equal", {position, num - 1}), stop, values) : values;
}

/// For each element of a matrix, the number of its diagonal compared with `k`.
NodePtr compare_diagonal(std::int64_t rows, std::int64_t columns, std::string_view comparison,
                         std::int64_t k) {
  const Coords shape{rows, columns};
  return call(comparison, {call("subtract", {positions(shape, 1), positions(shape, 0)}), k});
}

Array triangle(const Array& a, std::string_view comparison, std::int64_t k) {
  const NodePtr values = node_of(a);
  const int rank = values->rank();
  if (rank == 0) fail<TypeError>("an array with no axes has no triangle");
  // NumPy repeats a vector into a square.
  const std::int64_t rows = values->shape()[std::max(rank - 2, 0)];
  const NodePtr inside = compare_diagonal(rows, values->shape().back(), comparison, k);
  return make_array(select(inside, values, Scalar::zero(values->dtype())),
                    merge_dims(a.dims(), {}, std::max(rank, 2)));
}

}  // namespace

Array full(const Shape& shape, const Scalar& value, std::optional<DType> dtype) {
  const DType type = dtype.value_or(value.is_huge_integer() ? int64 : value.dtype());
  return make_array(view(Term(value).to(type), IndexMap::broadcast({}, shape)));
}

Array zeros(const Shape& shape, DType dtype) { return full(shape, Scalar::zero(dtype)); }
Array ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }
Array empty(const Shape& shape, DType dtype) { return zeros(shape, dtype); }

Array full_like(const Array& like, const Scalar& value, std::optional<DType> dtype) {
  return make_array(node_of(full(like.shape(), value, dtype.value_or(like.dtype()))), like.dims());
}

Array zeros_like(const Array& like, std::optional<DType> dtype) {
  return full_like(like, Scalar::zero(dtype.value_or(like.dtype())), dtype);
}
Array ones_like(const Array& like, std::optional<DType> dtype) { return full_like(like, 1, dtype); }
Array empty_like(const Array& like, std::optional<DType> dtype) { return zeros_like(like, dtype); }

Array arange(const Scalar& stop) { return arange(0, stop); }

Array arange(const Scalar& start, const Scalar& stop, const Scalar& step,
             std::optional<DType> dtype) {
  const DType requested = dtype.value_or(int64);
  if (std::ranges::any_of(std::array{start.dtype(), stop.dtype(), step.dtype(), requested},
                          &DType::is_time)) {
    if (dtype && !dtype->is_time()) refuse_dtype("arange of times", *dtype);
    return time_range(start, stop, step, dtype);
  }
  DType inferred = int64;
  for (const Scalar& given : {start, stop, step}) {
    if (!given.dtype().is_real()) refuse_dtype("arange", given.dtype());
    if (given.is_huge_integer()) {
      fail<OverflowError>("arange: {} does not fit 64 bits; write it as a float",
                          given.to_string());
    }
    inferred = promote_types(inferred, given.dtype());
  }
  const DType type = dtype.value_or(inferred);
  const std::int64_t length = range_length(start, stop, step);
  if (length == 0) return zeros({0}, type);
  const Scalar first = start.cast(type);
  if (length == 1) return full({1}, first);
  const Scalar second = calculate(start, std::plus(), step).cast(type);
  const NodePtr position = positions({length}, 0);
  if (length == 2) return make_array(select(position, second, first));
  if (type.is_bool()) fail<TypeError>("arange gives at most 2 booleans, not {}", length);

  // NumPy stores the first two values, and goes on by their difference in the result's type.
  const DType working = type == float16 ? float32 : type;
  const NodePtr difference = call("subtract", {second.cast(working), first});
  const NodePtr values =
      cast(call("add", {first, call("multiply", {cast(position, working), difference})}), type);
  if (type.is_integer()) return make_array(values);
  return make_array(
      select(call("greater", {position, 1}), values, select(position, second, first)));
}

Array linspace(double start, double stop, std::int64_t num, bool endpoint, DType dtype) {
  const NodePtr values = evenly_spaced(start, stop, num, endpoint);
  return make_array(cast(dtype.is_integer() ? call("floor", {values}) : values, dtype));
}

Array logspace(double start, double stop, std::int64_t num, bool endpoint, double base,
               DType dtype) {
  return make_array(cast(call("pow", {base, evenly_spaced(start, stop, num, endpoint)}), dtype));
}

Array eye(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k, DType dtype) {
  return make_array(cast(compare_diagonal(rows, columns.value_or(rows), "equal", k), dtype));
}

Array tri(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k, DType dtype) {
  // Unlike NumPy's `eye`, its `tri` takes a negative extent for zero.
  const auto extent = [](std::int64_t given) { return std::max<std::int64_t>(given, 0); };
  return make_array(
      cast(compare_diagonal(extent(rows), extent(columns.value_or(rows)), "less_equal", k), dtype));
}

Array tril(const Array& a, std::int64_t k) { return triangle(a, "less_equal", k); }
Array triu(const Array& a, std::int64_t k) { return triangle(a, "greater_equal", k); }

std::vector<Array> meshgrid(const std::vector<Array>& arrays, const std::string& indexing) {
  if (indexing != "xy" && indexing != "ij") {
    fail<ValueError>("indexing must be 'xy' or 'ij', not '{}'", indexing);
  }
  const auto rank = static_cast<int>(arrays.size());
  const auto axis_of = [&](int number) {
    return indexing == "xy" && rank > 1 && number < 2 ? 1 - number : number;
  };
  std::vector<NodePtr> lines;
  Coords shape(rank, 0);
  Dims dims(rank);
  for (int number = 0; number < rank; ++number) {
    const NodePtr given = node_of(arrays[number]);
    lines.push_back(reshaped(given, {given->size()}));
    shape[axis_of(number)] = given->size();
    if (const Dims own = arrays[number].dims(); own.size() == 1) dims[axis_of(number)] = own[0];
  }
  std::vector<Array> grids;
  for (int number = 0; number < rank; ++number) {
    const NodePtr line = placed_along(lines[number], {axis_of(number)}, rank);
    grids.push_back(make_array(broadcast(line, shape), checked_dims(dims, rank)));
  }
  return grids;
}

Array fromfunction(const std::function<Array(const std::vector<Array>&)>& function,
                   const Shape& shape, DType dtype) {
  const Coords extents = shape;
  std::vector<Array> indices;
  indices.reserve(shape.size());
  for (int axis = 0; axis < extents.size(); ++axis) {
    indices.push_back(make_array(broadcast(cast(positions(extents, axis), dtype), extents)));
  }
  return function(indices);
}

namespace {

/// The inexact dtype that NumPy gives to values between these numbers.
DType type_between(std::vector<Term> ends) {
  for (const Term& end : ends) {
    if (!end.node()->dtype().is_number()) refuse_dtype("a range of numbers", end.node()->dtype());
  }
  ends.emplace_back(0.0);
  return common_type(ends);
}

Argument linspace_between(const Scalar& start, const Scalar& stop, std::int64_t num, bool endpoint,
                          bool with_step, std::optional<DType> dtype) {
  const DType natural = type_between({start, stop});
  const auto first = start.as<std::complex<double>>();
  const auto last = stop.as<std::complex<double>>();
  const DType wanted = dtype.value_or(natural);
  Array values =
      linspace(first.real(), last.real(), num, endpoint, natural.is_complex() ? float64 : wanted);
  if (natural.is_complex()) {
    values = (values + linspace(first.imag(), last.imag(), num, endpoint) * Scalar::complex(0, 1))
                 .astype(wanted);
  }
  if (!with_step) return {values};
  const auto steps = static_cast<double>(endpoint ? num - 1 : num);
  const std::complex<double> step = steps > 0 ? (last - first) / steps : std::nan("");
  return {Argument::Sequence{
      {{values}, {(natural.is_complex() ? Scalar(step) : Scalar(step.real())).cast(natural)}}}};
}

Array logspace_between(const Scalar& start, const Scalar& stop, std::int64_t num, bool endpoint,
                       const Scalar& base, std::optional<DType> dtype) {
  const DType natural = type_between({start, stop, base});
  if (natural.is_complex()) refuse_dtype("logspace", natural);
  return logspace(start.as<double>(), stop.as<double>(), num, endpoint, base.as<double>(),
                  dtype.value_or(natural));
}

std::vector<Array> grids(const std::vector<Array>& vectors, bool /*copy*/, bool sparse,
                         const std::string& indexing) {
  std::vector<Array> all = meshgrid(vectors, indexing);
  for (std::size_t own = 0; sparse && own < all.size(); ++own) {
    std::vector alone(vectors.size(), zeros({1}));
    alone[own] = vectors[own];
    all[own] = meshgrid(alone, indexing)[own];
  }
  return all;
}

std::vector<Definition> definitions() {
  using Type = std::optional<DType>;
  using Extent = std::optional<std::int64_t>;
  const Build zeroed = [](const Shape& shape, Type dtype) {
    return zeros(shape, dtype.value_or(float64));
  };
  return {
      {"full(shape, fill_value, dtype=None, *, device=None)", "Return an array of one number.",
       full},
      {"zeros(shape, dtype=None, *, device=None)", "Return an array of zeros.", zeroed},
      {"ones(shape, dtype=None, *, device=None)", "Return an array of ones.",
       [](const Shape& shape, Type dtype) { return ones(shape, dtype.value_or(float64)); }},
      {"empty(shape, dtype=None, *, device=None)",
       "Return an array to be filled, which reads as zeros until then.", zeroed},
      {"full_like(a, fill_value, dtype=None, *, device=None)",
       "Return an array of one number, with the shape and dtype of `a`.", full_like},
      {"zeros_like(a, dtype=None, *, device=None)", "Return zeros with the shape and dtype of `a`.",
       zeros_like},
      {"ones_like(a, dtype=None, *, device=None)", "Return ones with the shape and dtype of `a`.",
       ones_like},
      {"empty_like(a, dtype=None, *, device=None)",
       "Return an array to be filled, with the shape and dtype of `a`. It reads as zeros.",
       empty_like},
      {"arange(start=0, stop=None, step=1, dtype=None, *, device=None)",
       "Return evenly spaced values up to `stop`. A single argument is the stop.",
       [](const Scalar& start, const std::optional<Scalar>& stop, const Scalar& step, Type dtype) {
         return arange(stop ? start : 0, stop.value_or(start), step, dtype);
       }},
      {"linspace(start, stop, num=50, endpoint=True, retstep=False, dtype=None, *, device=None)",
       "Return `num` evenly spaced values from `start` to `stop`, and with `retstep` their step.",
       linspace_between},
      {"logspace(start, stop, num=50, endpoint=True, base=10.0, dtype=None)",
       "Return `base` to the powers `linspace(start, stop, num, endpoint)`.", logspace_between},
      {"eye(N, M=None, k=0, dtype=None, *, device=None)",
       "Return an N by M matrix with ones on diagonal `k`.",
       [](std::int64_t rows, Extent columns, std::int64_t k, Type dtype) {
         return eye(rows, columns, k, dtype.value_or(float64));
       }},
      {"tri(N, M=None, k=0, dtype=None)",
       "Return an N by M matrix with ones on and below diagonal `k`.",
       [](std::int64_t rows, Extent columns, std::int64_t k, Type dtype) {
         return tri(rows, columns, k, dtype.value_or(float64));
       }},
      {"tril(m, k=0)", "Return `m` with zeros above diagonal `k`.", tril},
      {"triu(m, k=0)", "Return `m` with zeros below diagonal `k`.", triu},
      {R"(meshgrid(*arrays, copy=True, sparse=False, indexing="xy"))",
       "Return the coordinate grids of some coordinate vectors, which take no memory in any case. "
       "A `sparse` grid has extent 1 along the other vectors' axes.",
       grids},
  };
}

const Catalogued kCatalogued("Making arrays", definitions);

}  // namespace

}  // namespace chunkwise
