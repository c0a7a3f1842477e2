#include "ops/group/statistics.hpp"

#include "base/dtypes.hpp"
#include "graph/complex.hpp"
#include "graph/formulas.hpp"
#include "graph/reductions.hpp"
#include "graph/times.hpp"
#include "ops/reduce/merged_axes.hpp"
#include "ops/reduce/reductions.hpp"

namespace chunkwise::internal {
namespace {

using namespace formulas;  // NOLINT(google-build-using-namespace)

/// As float64 or int64, or as float32 if that is enough and `may_be_narrow`.
NodePtr widened(const NodePtr& values, bool may_be_narrow) {
  const DType dtype = values->dtype();
  if (!dtype.is_float()) return cast(values, int64);
  return cast(values, may_be_narrow && dtype != float64 ? float32 : float64);
}

/// Widened values whose least stands for the least of `dtype`, or with `reverse` for the greatest.
/// Doing this twice undoes it.
NodePtr reordered(const NodePtr& values, DType dtype, bool reverse) {
  if (dtype.is_float()) return reverse ? call("negative", {values}) : values;
  const std::int64_t flips = (dtype == uint64 ? INT64_MIN : 0) ^ (reverse ? -1 : 0);
  return flips == 0 ? values : call("bitwise_xor", {values, flips});
}

NodePtr end_of_groups(const NodePtr& input, const Grouping& grouping, bool last) {
  const DType dtype = input->dtype();
  if (dtype.is_complex()) {
    return complex_of(end_of_groups(real_part(input), grouping, last),
                      end_of_groups(imag_part(input), grouping, last));
  }
  if (dtype.is_time()) {
    // An empty group gives 0, which this turns into NaT.
    const auto flipped = [](const NodePtr& counts) {
      return call("bitwise_xor", {counts, kNotATime});
    };
    return times_of(flipped(end_of_groups(flipped(counts_of(input)), grouping, last)), dtype);
  }
  if (!dtype.is_real()) refuse_dtype("the first or last of a group", dtype);
  const Term places = flat_positions(input->shape(), grouping.axes);
  return cast(scatter(grouping, Statistic::First,
                      {widened(input, false), (last ? -places : places).node()}),
              dtype);
}

NodePtr moment(std::string_view kind, const NodePtr& input, const Grouping& grouping,
               bool skips_nan, double correction) {
  const DType dtype = float_or_float64(input->dtype());
  const Statistic spread = skips_nan ? Statistic::VarianceOrNan : Statistic::Variance;
  const NodePtr result = scatter(grouping, kind == "mean" ? Statistic::Mean : spread,
                                 {widened(cast(input, dtype), true)}, correction);
  return cast(kind == "std" ? call("sqrt", {result}) : result, dtype);
}

}  // namespace

NodePtr scattered_reduction(std::string_view name, const NodePtr& input, const Grouping& grouping,
                            double correction) {
  const DType dtype = input->dtype();
  const std::string_view kind = name.substr(name.starts_with("nan") ? 3 : 0);
  const bool skips_nan =
      (kind != name || name == "count") && (is_inexact(dtype) || dtype.is_time());
  const Grouping present =
      skips_nan ? grouping.without(call("not_equal", {input, input})) : grouping;

  if (kind == "first" || kind == "last") return end_of_groups(input, present, kind == "last");
  if (kind == "count") {
    return broadcast(scatter(present, Statistic::Size),
                     merged_shape(input->shape(), grouping.axes, grouping.count));
  }
  if (kind == "count_nonzero" || kind == "any" || kind == "all") {
    const Term truth = cast(input, bool_);
    const Term found =
        scatter(grouping.without((kind == "all" ? truth : ~truth).node()), Statistic::Size);
    return (kind == "all" ? equals(found, 0) : kind == "any" ? found > 0 : found).node();
  }
  if (dtype.is_complex() && (kind == "sum" || kind == "mean")) {
    return complex_of(scattered_reduction(kind, real_part(input), present, 0),
                      scattered_reduction(kind, imag_part(input), present, 0));
  }
  if (!dtype.is_real()) return nullptr;
  if (dtype == float32 && (name == "nansum" || name == "nanmean")) {
    return cast(scatter(grouping, kind == "sum" ? Statistic::NanSum : Statistic::NanMean, {input}),
                dtype);
  }
  if (kind == "sum" || kind == "prod") {
    return cast(scatter(present, kind == "sum" ? Statistic::Sum : Statistic::Product,
                        {widened(input, kind == "sum")}),
                sum_type(dtype));
  }
  if (kind == "mean" || kind == "var" || kind == "std") {
    return moment(kind, input, present, skips_nan, correction);
  }
  const bool reverse = kind.ends_with("max");
  if (kind == "min" || kind == "max") {
    const NodePtr least =
        scatter(present, Statistic::Min, {reordered(widened(input, true), dtype, reverse)});
    return cast(reordered(least, dtype, reverse), dtype);
  }
  if (kind == "argmin" || kind == "argmax") {
    return scatter(present, Statistic::ArgMin,
                   {reordered(widened(input, false), dtype, reverse),
                    flat_positions(input->shape(), grouping.axes)});
  }
  return nullptr;
}

}  // namespace chunkwise::internal
