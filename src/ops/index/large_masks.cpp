#include "ops/index/large_masks.hpp"

#include <algorithm>
#include <numeric>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise::internal {

std::optional<LargeMask> LargeMask::take_from(Key& key, const Coords& shape) {
  constexpr std::int64_t kManyPoints = std::int64_t{1} << 18;
  constexpr std::int64_t kBlock = std::int64_t{1} << 15;
  const Array* array = key.size() == 1 ? std::get_if<Array>(&key.front().value()) : nullptr;
  if (array == nullptr || !array->dtype().is_bool() || Coords(array->shape()) != shape ||
      product(shape) <= kManyPoints) {
    return {};
  }
  const NodePtr flat = reshaped(node_of(*array), {product(shape)});
  const auto kept =
      compressed_target(flat, Scalar(false).cast(bool_), {.block_shape = Shape{kBlock}});
  evaluate({{flat, kept}});
  const NodePtr flags = load(kept->result());
  key = {make_array(reshaped(flags, shape))};

  LargeMask mask;
  mask.flat_.flags = kept->result();
  std::vector<std::int64_t>& totals = mask.flat_.totals;
  totals.resize(ceil_div(flat->size(), kBlock));
  const auto count = [&](const Box& box, const std::byte* values) {
    totals[box.start[0] / kBlock] = std::count(values, values + box.shape[0], std::byte{1});
  };
  evaluate({{flags, visiting_target(bool_, {{kBlock}, {kBlock}}, count)}});
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  if (totals.back() <= kManyPoints) return {};
  return mask;
}

NodePtr LargeMask::select_from(const NodePtr& values) const {
  return masked(reshaped(values, {values->size()}), flat_);
}

NodePtr LargeMask::flags(const Coords& shape) const { return reshaped(load(flat_.flags), shape); }

}  // namespace chunkwise::internal
