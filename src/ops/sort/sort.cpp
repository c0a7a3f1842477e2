#include "ops/sort/sort.hpp"

#include <algorithm>
#include <bit>

#include "ops/sort/merging.hpp"
#include "ops/sort/ordering.hpp"
#include "plan/recipe.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"

namespace chunkwise::internal {

namespace {

/// Each block holds whole lanes, and is sorted when a pass asks for it.
class SortedInput final : public ComputedInput {
 public:
  SortedInput(Plan& plan, const Node& node, const Coords& block_shape, const SortRule& rule)
      : ComputedInput(node.shape(), node.dtype(), block_shape),
        rule_(rule),
        key_type_(node.inputs().front()->dtype()),
        ordering_(ordering_of(key_type_, rule.descending)) {
    for (const NodePtr& input : node.inputs()) {
      inputs_.push_back(compile_for_boxes(plan, input, block_shape));
    }
  }

  [[nodiscard]] std::span<const Expression> expressions() const override { return inputs_; }
  [[nodiscard]] std::string description() const override { return "a sort of whole lanes"; }

  [[nodiscard]] std::int64_t fill_bytes() const override {
    const std::int64_t copies = rule_.gives == SortRule::Gives::Companions ? 3 : 1;
    return ComputedInput::fill_bytes() + byte_size(grid().block_shape, key_type_) +
           copies * block_bytes() + shape()[rule_.axis] * Ordering::kScratchPerElement;
  }

  void foresee(const Box& box, const Foresight& tell) const override {
    for (const Expression& input : inputs_) tell(input, box);
  }

 private:
  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    const Worker::Frame frame(worker);
    const int axis = rule_.axis;
    const std::int64_t length = box.shape[axis];
    const Lanes keys{evaluate_lanes(worker, inputs_.front(), box, axis, key_type_).data,
                     product(box.shape) / length, length};
    Strided result = take_lanes(worker, box.shape, axis, dtype());
    auto* order = reinterpret_cast<std::int64_t*>(result.data);
    if (rule_.gives == SortRule::Gives::Keys) {
      ordering_->sort(keys, result.data, worker.scratch());
    } else {
      ordering_->argsort(keys, order, worker.scratch());
    }
    if (rule_.gives == SortRule::Gives::Companions) {
      const Strided companions = evaluate_lanes(worker, inputs_.back(), box, axis, dtype());
      result = take_lanes(worker, box.shape, axis, dtype());
      const std::size_t itemsize = dtype().itemsize();
      for (std::int64_t first = 0; first < product(box.shape); first += length) {
        permute(companions.data + first * itemsize, itemsize, std::span(order + first, length),
                result.data + first * itemsize);
      }
    }
    copy_strided(out, result, box.shape, dtype().itemsize());
  }

  SortRule rule_;
  DType key_type_;
  std::shared_ptr<const Ordering> ordering_;
  std::vector<Expression> inputs_;
};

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

  [[nodiscard]] NodePtr plan(const Node& node, Plan& plan) const override {
    // Whatever the budget, a longer lane goes in runs, so that all workers can share it.
    constexpr std::int64_t kLongestRun = std::int64_t{1} << 21;
    constexpr std::int64_t kShortestRun = 16;
    const NodePtr& keys = node.inputs().front();
    const std::int64_t affordable = plan.budget() / 4 / merge_bytes_per_element(keys->dtype());
    const auto run_length = static_cast<std::int64_t>(std::bit_floor(
        static_cast<std::uint64_t>(std::clamp(affordable, kShortestRun, kLongestRun))));
    const std::int64_t length = node.shape()[rule_.axis];
    if (length > run_length) return leaf(plan_merge_sort(plan, node, rule_, run_length));

    const std::int64_t lane_bytes =
        std::max(byte_size({length}, keys->dtype()), byte_size({length}, node.dtype()));
    const Coords lanes = lanes_per_block(plan, keys, rule_.axis, lane_bytes);
    return leaf(
        std::make_shared<SortedInput>(plan, node, with_extent(lanes, rule_.axis, length), rule_));
  }

 private:
  SortRule rule_;
};

}  // namespace

NodePtr sorted(const std::vector<NodePtr>& inputs, const SortRule& rule) {
  const Node& keys = *inputs.front();
  return make_node(keys.shape(), rule.gives == SortRule::Gives::Keys ? keys.dtype() : int64,
                   std::make_shared<Sort>(rule), inputs);
}

}  // namespace chunkwise::internal
