// The `accumulate` of NumPy's ufuncs, and running results within groups.

#include <fmt/ranges.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/sets.hpp"
#include "chunkwise/windows.hpp"
#include "graph/reductions.hpp"
#include "graph/times.hpp"
#include "ops/definition.hpp"
#include "ops/scan/scan.hpp"
#include "plan/shapes/carry.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::array<std::string_view, 12> kFunctions{
    "add",         "multiply",   "maximum",     "minimum",     "fmax",       "fmin",
    "logical_and", "logical_or", "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"};

template <class T, class Combine>
Carry running(T first, Combine combine) {
  return carry_by<T>(first, [=](T& total, T value) { return total = combine(total, value); });
}

template <class T, class IsBeyond>
Carry running_extreme(bool skips_nan, IsBeyond is_beyond) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    if (skips_nan) {
      return running(Limits::quiet_NaN(),
                     [=](T a, T b) { return is_beyond(b, a) | std::isnan(a) ? b : a; });
    }
    return running(is_beyond(1, 0) ? -Limits::infinity() : Limits::infinity(),
                   [=](T a, T b) { return is_beyond(b, a) | std::isnan(b) ? b : a; });
  } else {
    return running(is_beyond(1, 0) ? Limits::min() : Limits::max(),
                   [=](T a, T b) { return is_beyond(b, a) ? b : a; });
  }
}

/// Of an extreme or a bitwise function, on a type that C++ has but bool.
class Accumulation final : public CarryAlgorithm {
 public:
  Accumulation(int axis, std::string_view function) : CarryAlgorithm(axis), function_(function) {}

  [[nodiscard]] Recipe recipe() const override { return {"accumulate", packed(axis(), function_)}; }

  [[nodiscard]] Carry carry_for(DType dtype) const override {
    if (function_.starts_with("bitwise")) {
      return visit_itemsize(dtype.itemsize(), [&]<class T>(T) {
        if (function_ == "bitwise_and") return running(static_cast<T>(-1), std::bit_and<T>());
        return function_ == "bitwise_or" ? running(T{}, std::bit_or<T>())
                                         : running(T{}, std::bit_xor<T>());
      });
    }
    const bool skips_nan = function_.starts_with('f');
    return visit_dtype(dtype, [&]<class T>(T) {
      return function_ == "maximum" || function_ == "fmax"
                 ? running_extreme<T>(skips_nan, std::greater<T>())
                 : running_extreme<T>(skips_nan, std::less<T>());
    });
  }

 private:
  std::string function_;
};

const Restorer kRestorer("accumulate", [](StoredCall& stored) {
  const auto axis = stored.settings.take<int>();
  return accumulated(stored.inputs.at(0), axis, stored.settings.take<std::string>());
});

/// As a count, NaT is less than all times. It has to be greater for "maximum" and "fmin", and
/// becomes so when the counts wrap around by one.
NodePtr accumulated_times(const NodePtr& input, const Along& along, std::string_view function) {
  const int turn = function == "maximum" || function == "fmin" ? 1 : 0;
  const NodePtr counts = accumulated(call("subtract", {counts_of(input), turn}), along, function);
  return times_of(call("add", {counts, turn}), input->dtype());
}

NodePtr run_along(const NodePtr& input, const Along& along, std::string_view function) {
  if (function == "ffill") return forward_filled(input, along);
  if (function == "bfill") return backward_filled(input, along);
  const bool is_sum = function == "cumsum" || function == "nancumsum";
  if (!is_sum && function != "cumprod" && function != "nancumprod")
    return accumulated(input, along, function);
  // A bool leaves the dtype to the array.
  const NodePtr values =
      function.starts_with("nan") ? select(call("isnan", {input}), !is_sum, input) : input;
  return accumulated(values, along, is_sum ? "add" : "multiply");
}

IndexList list_of(const std::vector<std::int64_t>& indices) {
  IndexList::Builder builder;
  for (const std::int64_t index : indices) builder.add(index);
  return builder.build();
}

}  // namespace

NodePtr internal::accumulated(const NodePtr& input, const Along& along, std::string_view function) {
  if (std::ranges::count(kFunctions, function) == 0) {
    fail<ValueError>("cannot accumulate '{}'; there are {}", function, fmt::join(kFunctions, ", "));
  }
  const DType dtype = input->dtype();
  if (function == "add" || function == "multiply") {
    return scan(cast(input, sum_type(dtype)), along, function == "add" ? Fold::Sum : Fold::Product);
  }
  if (function.starts_with("logical")) {
    return accumulated(cast(input, bool_), along, "bitwise" + std::string(function.substr(7)));
  }
  const bool is_bitwise = function.starts_with("bitwise");
  if (dtype.is_time() && !is_bitwise) return accumulated_times(input, along, function);
  if (!dtype.is_real() || (is_bitwise && dtype.is_float())) refuse_dtype(function, dtype);
  const DType working = dtype.is_bool() ? uint8 : dtype == float16 ? float32 : dtype;
  const auto algorithm = std::make_shared<Accumulation>(along.axis, function);
  return cast(carried(cast(input, working), algorithm, along.restarts), dtype);
}

Array accumulate(const Array& x, std::string_view function, int axis) {
  if (x.ndim() == 0) throw TypeError("cannot accumulate on an array with no axes");
  return make_array(accumulated(node_of(x), normalize_axis(axis, x.ndim()), function), x.dims());
}

Array group_scan(const Array& x, const Array& labels, std::string_view function, int axis) {
  const NodePtr input = node_of(x);
  Along along{normalize_axis(axis, input->rank())};
  if (labels.shape() != Shape{input->shape()[along.axis]}) {
    fail<ValueError>("axis {} needs {} labels along one axis, but their shape is {}", along.axis,
                     input->shape()[along.axis], to_string(labels.shape()));
  }
  const NodePtr names = node_of(labels);
  const std::vector<std::int64_t> groups = evaluate_as<std::int64_t>(
      require(call("equal", {names, names}), node_of(*unique_inverse(labels).inverse_indices),
              "a label is NaN or NaT; give those positions a number, or leave them out"));
  // The groups are laid one after another, and the result is put back.
  std::vector<std::int64_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int64_t position) { return groups[position]; });
  std::vector<std::int64_t> places(order.size());
  for (std::int64_t place = 0; place < std::ssize(order); ++place) {
    places[order[place]] = place;
    if (place != 0 && groups[order[place]] != groups[order[place - 1]])
      along.restarts.push_back(place);
  }
  const auto taken = [&](const NodePtr& node, const std::vector<std::int64_t>& indices) {
    return view_along(node, along.axis, list_of(indices));
  };
  return make_array(taken(run_along(taken(input, order), along, function), places), x.dims());
}

namespace {

std::vector<Definition> definitions() {
  return {
      {"accumulate(x, function, axis=0)",
       R"(Return the running result of the ufunc of that name, such as "maximum".)", accumulate},
      {"group_scan(x, labels, function, axis=0)",
       "Return running results along the positions that share a label. `function` is "
       R"("cumsum", "cumprod", their "nan" forms, "ffill", "bfill", or one of `accumulate`.)",
       group_scan}};
}

const Catalogued kCatalogued("Reductions and scans", definitions);

}  // namespace

}  // namespace chunkwise
