#include "plan/planned.hpp"

namespace chunkwise::internal {

namespace {

class OnDemand final : public ComputedInput {
 public:
  OnDemand(const Coords& shape, DType dtype, Computation computation)
      : ComputedInput(shape, dtype, computation.block_shape),
        how_(std::move(computation)),
        fill_bytes_(ComputedInput::fill_bytes() + how_.own_bytes) {}

  [[nodiscard]] std::span<const Expression> expressions() const override { return how_.inputs; }
  [[nodiscard]] std::string description() const override { return how_.name; }
  [[nodiscard]] std::int64_t fill_bytes() const override { return fill_bytes_; }
  [[nodiscard]] bool is_costly() const override { return how_.is_costly; }
  [[nodiscard]] std::int64_t siblings(int axis) const override {
    return ceil_div(how_.group_shape[axis], how_.block_shape[axis]);
  }
  void foresee(const Box& box, const Foresight& tell) const override {
    if (how_.foresee) how_.foresee(box, tell);
  }

 private:
  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    how_.compute(worker, box, out);
  }

  Computation how_;
  std::int64_t fill_bytes_;
};

}  // namespace

PlannedPtr on_demand(const Coords& shape, DType dtype, Computation computation) {
  return leaf(std::make_shared<OnDemand>(shape, dtype, std::move(computation)));
}

PlannedPtr make_planned(const Coords& shape, DType dtype, Planned::Kind kind,
                        std::vector<PlannedPtr> inputs) {
  if (product(shape) == 0) return placeholder(shape, dtype);
  return std::make_shared<Planned>(shape, dtype, std::move(kind), std::move(inputs));
}

PlannedPtr leaf(const InputPtr& input) {
  return make_planned(input->shape(), input->dtype(), input);
}

PlannedPtr view(const PlannedPtr& input, const IndexMap& map) {
  if (map.is_identity(input->shape())) return input;
  return make_planned(map.shape, input->dtype(), View{map}, {input});
}

PlannedPtr placeholder(const Coords& shape, DType dtype) {
  return std::make_shared<Planned>(
      shape, dtype, View{IndexMap::broadcast({}, shape)},
      std::vector{make_planned({}, dtype, Constant{Scalar::zero(dtype)})});
}

}  // namespace chunkwise::internal
