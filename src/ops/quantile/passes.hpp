#pragma once

#include "ops/quantile/quantile.hpp"
#include "runtime/plan.hpp"

namespace chunkwise::internal {

// The two ways to find quantiles. Each adds a pass for `node`, whose input is planned and has
// values of 4 or 8 bytes, and returns its result.

/// Gathers a few whole lanes at a time, and selects from them in memory. Reads the input once.
TemporaryPtr plan_gathered_quantiles(Plan& plan, const Node& node, const QuantileRequest& request);

/// Closes in on the quantiles with histograms. Reads the input a few times, and holds no lane.
TemporaryPtr plan_counted_quantiles(Plan& plan, const Node& node, const QuantileRequest& request);

/// Adds a `KeyPass<Key>` for the size of the input's values, and returns its result.
template <template <class> class KeyPass>
TemporaryPtr add_pass_for_keys(Plan& plan, const Node& node, const QuantileRequest& request) {
  const auto add = [&]<class Key>(Key) {
    auto pass = std::make_unique<KeyPass<Key>>(plan, node, request);
    TemporaryPtr result = pass->result();
    plan.add(std::move(pass));
    return result;
  };
  return node.inputs().front()->dtype().itemsize() == 4 ? add(std::int32_t{}) : add(std::int64_t{});
}

}  // namespace chunkwise::internal
