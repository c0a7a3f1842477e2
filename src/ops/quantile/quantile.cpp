#include "ops/quantile/quantile.hpp"

#include <algorithm>

#include "base/dtypes.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise::internal {

namespace {

class Quantiles final : public Algorithm {
 public:
  explicit Quantiles(QuantileRequest request) : request_(std::move(request)) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Narrowed narrowed = Algorithm::narrow(node, needed);
    for (std::size_t axis = 0; axis < request_.axes.size(); ++axis) {
      if (request_.axes[axis]) continue;
      narrowed.produced[axis + 1] = narrowed.inputs.front()[axis] = needed[axis + 1];
    }
    const Run& numbers = narrowed.produced.front() = needed.front();
    QuantileRequest fewer = request_;
    fewer.rule.q.resize(numbers.count);
    for (std::int64_t i = 0; i < numbers.count; ++i)
      fewer.rule.q[i] = request_.rule.q[numbers.at(i)];
    narrowed.algorithm = std::make_shared<Quantiles>(std::move(fewer));
    return narrowed;
  }

  [[nodiscard]] bool keeps_positions() const override { return true; }

  [[nodiscard]] Recipe recipe() const override {
    const QuantileRule& rule = request_.rule;
    return {"quantiles", packed(rule.method, rule.q, rule.skip_nan, rule.q_type, request_.axes,
                                packed_labels(request_.labels))};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    // All workers can count in one lane, but only one can select from it.
    constexpr std::int64_t kLongLane = 8 * kMiB;
    const Planned& input = *call.inputs.front();
    const std::int64_t lane_bytes =
        byte_size(input.shape(), input.dtype()) / product(lane_grid(input.shape(), request_.axes));
    // Labels take about as much memory as a lane, and are held already.
    const bool gathers = request_.labels || lane_bytes <= std::min(kLongLane, plan.budget() / 16);
    return gathers ? plan_gathered_quantiles(plan, call, request_)
                   : plan_counted_quantiles(plan, call, request_);
  }

 private:
  QuantileRequest request_;
};

const Restorer kRestorer("quantiles", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  const QuantileRule rule{in.take<QuantileRule::Method>(), in.take<std::vector<double>>(),
                          in.take<bool>(), in.take<DType>()};
  return quantiles(stored.inputs.at(0),
                   {rule, in.take<std::vector<bool>>(), labels_from(in.take<ByteView>())},
                   stored.dtype);
});

}  // namespace

NodePtr quantiles(const NodePtr& input, const QuantileRequest& request, DType dtype) {
  if (!input->dtype().is_real()) refuse_dtype("a quantile or median", input->dtype());
  if (input->dtype() == float16 || dtype == float16) {
    return cast(quantiles(cast(input, float32), request, promote_types(dtype, float32)), dtype);
  }
  Coords lanes = lane_grid(input->shape(), request.axes);
  if (request.labels) lanes[request.labels->axis] = request.labels->numbers.hull().count;
  const Coords shape = with_first(std::ssize(request.rule.q), lanes);
  if (input->size() == 0 && product(shape) != 0) {
    return filled(shape, Scalar(Neighbours::kUndefined).cast(dtype));
  }
  const NodePtr wide = input->dtype().itemsize() < 4 ? cast(input, int32) : input;
  return cast(make_node(shape, request.rule.interpolates() ? dtype : wide->dtype(),
                        std::make_shared<Quantiles>(request), {wide}),
              dtype);
}

}  // namespace chunkwise::internal
