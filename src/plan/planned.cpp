#include "plan/planned.hpp"

namespace chunkwise::internal {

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
