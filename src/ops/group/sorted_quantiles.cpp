#include "api/state.hpp"
#include "chunkwise/sorting.hpp"
#include "graph/formulas.hpp"
#include "ops/group/statistics.hpp"
#include "ops/reduce/merged_axes.hpp"
#include "ops/scan/scan.hpp"
#include "ops/sort/sort.hpp"
#include "plan/algorithm.hpp"
#include "plan/shapes/lane.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise::internal {
namespace {

using namespace formulas;  // NOLINT(google-build-using-namespace)

constexpr std::int64_t kFields = 3;

/// From the sizes of groups to the fields of `Neighbours` as float64, by field and by quantile.
class NeighbourRanks final : public Algorithm {
 public:
  explicit NeighbourRanks(QuantileRule rule) : rule_(std::move(rule)) {}

  [[nodiscard]] Recipe recipe() const override {
    return {"neighbour_ranks", packed(rule_.method, rule_.q, rule_.q_type)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const std::int64_t bytes = byte_size({kFields * std::ssize(rule_.q) + 1}, float64);
    const auto run = [rule = rule_](const LaneBatch& batch) {
      const auto sizes = batch.worker.scratch().take_array<std::int64_t>(product(batch.box.shape));
      batch.gather(0, sizes.data(), sizeof(std::int64_t), 0);
      Strided result = batch.worker.take(batch.result_shape, float64);
      auto* next = reinterpret_cast<double*>(result.data);
      const std::size_t field = rule.q.size() * sizes.size();
      for (std::size_t q = 0; q < rule.q.size(); ++q) {
        for (const std::int64_t size : sizes) {
          const Neighbours pair = rule.ranks(q, size, 0);
          next[0] = static_cast<double>(pair.below);
          next[field] = static_cast<double>(pair.above);
          next[2 * field] = pair.fraction;
          ++next;
        }
      }
      return result;
    };
    return plan_lanes(plan, call,
                      {"ranks of quantiles", std::vector<bool>(call.inputs.front()->rank()), bytes,
                       [bytes](std::int64_t lanes) { return lanes * bytes; }, run});
  }

 private:
  QuantileRule rule_;
};

NodePtr neighbour_ranks(const NodePtr& sizes, const QuantileRule& rule) {
  return make_node(with_first(kFields, with_first(std::ssize(rule.q), sizes->shape())), float64,
                   std::make_shared<NeighbourRanks>(rule), {sizes});
}

const Restorer kRestorer("neighbour_ranks", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  return neighbour_ranks(
      stored.inputs.at(0),
      {in.take<QuantileRule::Method>(), in.take<std::vector<double>>(), false, in.take<DType>()});
});

/// The values at `places` of the lanes once they are in order by group and then by value. `places`
/// has two more axes in front, and they go along the lanes meanwhile, so that each is sorted once.
NodePtr values_at(const NodePtr& input, const Grouping& grouping, const NodePtr& places) {
  const int axis = first_chosen(grouping.axes);
  const NodePtr values = merge_axes(input, grouping.axes);
  const NodePtr left_out_last =
      select(Term(grouping.numbers) < 0, grouping.count, grouping.numbers);
  const NodePtr numbers =
      cast(merge_axes(broadcast(left_out_last, input->shape()), grouping.axes), int64);
  const NodePtr numbers_by_value =
      sorted({values, numbers}, {axis, false, SortRule::Gives::Companions});
  const NodePtr order =
      sorted({cast(numbers_by_value, int32)}, {axis, false, SortRule::Gives::Positions});

  const NodePtr wanted = with_moved_axis(with_moved_axis(places, 1, axis + 1), 0, axis);
  const Coords flat =
      with_extent(values->shape(), axis, places->shape()[0] * places->shape()[1] * grouping.count);
  const Array ranks = take_along_axis(make_array(order), make_array(reshaped(wanted, flat)), axis);
  const Array found = take_along_axis(make_array(sorted({values}, {axis})), ranks, axis);
  return with_moved_axis(with_moved_axis(reshaped(node_of(found), wanted->shape()), axis, 0),
                         axis + 1, 1);
}

NodePtr field_of(const NodePtr& fields, std::int64_t field) {
  return reshaped(view_along(fields, 0, Run{field, 1, 1}),
                  Shape(fields->shape().begin() + 1, fields->shape().end()));
}

/// The arithmetic of `QuantileRule::interpolate`.
NodePtr between(const NodePtr& below, const NodePtr& above, const Term& fraction,
                const QuantileRule& rule, DType dtype) {
  const Term low = cast(below, dtype);
  const Term high = cast(above, dtype);
  if (rule.method == QuantileRule::Method::Median) {
    return select(equals(fraction, 0), low, (low + high) / 2);
  }
  const DType exact = below->dtype().is_float() ? below->dtype() : uint64;
  const Term distance = cast((Term(cast(above, exact)) - cast(below, exact)).node(), dtype);
  return select(fraction < 0.5, low + distance * cast(fraction.node(), dtype),
                high - distance * cast((1 - fraction).node(), dtype));
}

}  // namespace

NodePtr sorted_group_quantiles(const NodePtr& input, const Grouping& grouping,
                               const QuantileRule& rule, DType dtype) {
  if (input->dtype() == float16 || dtype == float16) {
    return cast(
        sorted_group_quantiles(cast(input, float32), grouping, rule, promote_types(dtype, float32)),
        dtype);
  }
  const Coords shape = merged_shape(input->shape(), grouping.axes, grouping.count);
  if (product(shape) == 0 || rule.q.empty()) {
    return filled(with_first(std::ssize(rule.q), shape), Scalar::zero(dtype));
  }
  const bool has_nan = input->dtype().is_float();
  const Grouping present = has_nan ? grouping.without(call("isnan", {input})) : grouping;
  const NodePtr sizes = broadcast(scatter(present, Statistic::Size), shape);
  const Term starts = Term(scan(sizes, first_chosen(grouping.axes), Fold::Sum)) - sizes;

  const NodePtr fields = neighbour_ranks(sizes, rule);
  const NodePtr ranks = cast(view_along(fields, 0, Run{0, 1, 2}), int64);
  const NodePtr pairs = values_at(input, present, select(equals(sizes, 0), 0, starts + ranks));
  NodePtr result = field_of(pairs, 0);
  if (rule.interpolates()) {
    result = between(result, field_of(pairs, 1), field_of(fields, 2), rule, dtype);
  }
  if (!dtype.is_float()) return result;
  Term is_undefined = equals(sizes, 0);
  if (has_nan && !rule.skip_nan) {
    is_undefined = is_undefined | (Term(sizes) < scatter(grouping, Statistic::Size));
  }
  return select(is_undefined, Neighbours::kUndefined, result);
}

}  // namespace chunkwise::internal
