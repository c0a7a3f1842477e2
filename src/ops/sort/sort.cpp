#include "ops/sort/sort.hpp"

#include <algorithm>
#include <bit>

#include "ops/sort/ordering.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise::internal {

namespace {

/// The loop for lanes that fit a worker.
LaneLoop sorting_loop(const PlannedCall& call, const SortRule& rule) {
  const DType key_type = call.inputs.front()->dtype();
  const DType dtype = call.dtype;
  const std::int64_t length = call.shape[rule.axis];
  const std::int64_t key_bytes = byte_size({length}, key_type);
  const std::int64_t result_bytes = byte_size({length}, dtype);
  const auto scratch_bytes = [=](std::int64_t lanes) {
    const std::int64_t copies = rule.gives == SortRule::Gives::Companions ? 3 : 1;
    return lanes * (key_bytes + copies * result_bytes) +
           length * sorting_scratch(key_type, rule.gives != SortRule::Gives::Keys);
  };
  const auto run = [=, ordering = ordering_of(key_type, rule.descending)](const LaneBatch& batch) {
    Worker& worker = batch.worker;
    const Box& box = batch.box;
    const Lanes keys{evaluate_lanes(worker, batch.inputs.front(), box, rule.axis).data,
                     product(box.shape) / length, length};
    Strided result = take_lanes(worker, box.shape, rule.axis, dtype);
    if (rule.gives == SortRule::Gives::Keys) {
      ordering->sort(keys, result.data, worker.scratch());
      return result;
    }
    auto* order = reinterpret_cast<std::int64_t*>(result.data);
    ordering->argsort(keys, order, worker.scratch());
    if (rule.gives == SortRule::Gives::Positions) return result;
    const Strided companions = evaluate_lanes(worker, batch.inputs.back(), box, rule.axis);
    result = take_lanes(worker, box.shape, rule.axis, dtype);
    const std::size_t itemsize = dtype.itemsize();
    for (std::int64_t first = 0; first < product(box.shape); first += length) {
      permute(companions.data + first * itemsize, itemsize, std::span(order + first, length),
              result.data + first * itemsize);
    }
    return result;
  };
  std::vector<bool> axes(call.shape.size());
  axes[rule.axis] = true;
  return {"a sort", axes, std::max(key_bytes, result_bytes), scratch_bytes, run};
}

class Sort final : public Algorithm {
 public:
  explicit Sort(const SortRule& rule) : rule_(rule) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Region lanes = needed;
    lanes[rule_.axis] = {0, 1, node.shape()[rule_.axis]};
    return {lanes, std::vector(node.inputs().size(), lanes)};
  }

  [[nodiscard]] Recipe recipe() const override {
    return {"sort", packed(rule_.axis, rule_.descending, static_cast<int>(rule_.gives))};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    // Whatever the budget, a longer lane goes in runs, so that all workers can share it.
    constexpr std::int64_t kLongestRun = std::int64_t{1} << 21;
    constexpr std::int64_t kShortestRun = 16;
    // Down to this length, runs give way so that many workers fit. Shorter ones need more merges.
    constexpr std::int64_t kFairRun = std::int64_t{1} << 19;
    const std::int64_t elements =
        plan.budget() /
        merge_bytes_per_element(call.inputs.front()->dtype(), rule_.gives != SortRule::Gives::Keys);
    const std::int64_t affordable = std::clamp(kFairRun, elements / 128, elements / 4);
    const auto run_length = static_cast<std::int64_t>(std::bit_floor(
        static_cast<std::uint64_t>(std::clamp(affordable, kShortestRun, kLongestRun))));
    const std::int64_t length = call.shape[rule_.axis];
    if (length > run_length) return leaf(plan_merge_sort(plan, call, rule_, run_length));

    return plan_lanes(plan, call, sorting_loop(call, rule_));
  }

 private:
  SortRule rule_;
};

const Restorer kRestorer("sort", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  return sorted(stored.inputs,
                {in.take<int>(), in.take<bool>(), static_cast<SortRule::Gives>(in.take<int>())});
});

}  // namespace

NodePtr sorted(const std::vector<NodePtr>& inputs, const SortRule& rule) {
  const Node& keys = *inputs.front();
  return make_node(keys.shape(), rule.gives == SortRule::Gives::Keys ? keys.dtype() : int64,
                   std::make_shared<Sort>(rule), inputs);
}

}  // namespace chunkwise::internal
