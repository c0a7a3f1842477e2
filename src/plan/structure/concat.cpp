#include "plan/structure/concat.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "chunkwise/error.hpp"
#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

/// Arrays that follow each other along an axis.
struct Parts {
  int axis;
  std::span<const Expression> values;
  /// Where each of them ends along the axis.
  std::vector<std::int64_t> ends{};

  /// Calls `visit(values, piece)` for the piece of each part that lies in `box`, in order.
  template <class Visit>
  void for_each_in(const Box& box, const Visit& visit) const {
    const std::int64_t end = box.start[axis] + box.shape[axis];
    Box piece = box;
    for (std::int64_t position = box.start[axis]; position < end; position += piece.shape[axis]) {
      const auto number = std::ranges::upper_bound(ends, position) - ends.begin();
      piece.start[axis] = position - (ends[number] - values[number].shape()[axis]);
      piece.shape[axis] = std::min(end, ends[number]) - position;
      visit(values[number], piece);
    }
  }
};

class Concat final : public Algorithm {
 public:
  explicit Concat(int axis) : axis_(axis) {}

  [[nodiscard]] int axis() const { return axis_; }

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Narrowed narrowed{needed, {}};
    std::int64_t start = 0;
    for (const NodePtr& part : node.inputs()) {
      const std::int64_t end = start + part->shape()[axis_];
      const Run inside = needed[axis_].positions_between(start, end);
      Run& own = narrowed.inputs.emplace_back(needed)[axis_];
      own = inside.count == 0 ? Run{} : needed[axis_].part(inside.start, inside.count);
      if (inside.count != 0) own.start -= start;
      start = end;
    }
    return narrowed;
  }

  [[nodiscard]] Recipe recipe() const override { return {"concat", packed(axis_)}; }

  [[nodiscard]] bool keeps_positions() const override { return true; }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    return joined(plan, call.inputs, axis_);
  }

 private:
  int axis_;
};

const Restorer kRestorer("concat", [](StoredCall& stored) {
  return concatenate(stored.inputs, stored.settings.take<int>());
});

}  // namespace

NodePtr concatenate(const std::vector<NodePtr>& parts, int axis) {
  Coords shape = parts.front()->shape();
  shape[axis] = 0;
  for (const NodePtr& part : parts) {
    if (__builtin_add_overflow(shape[axis], part->shape()[axis], &shape[axis])) {
      throw ValueError("array is too big: the joined length does not fit 64 bits");
    }
  }
  return make_node(shape, parts.front()->dtype(), std::make_shared<Concat>(axis), parts);
}

PlannedPtr joined(Plan& plan, const std::vector<PlannedPtr>& parts, int axis) {
  const PlannedPtr& largest = *std::ranges::max_element(parts, {}, &Planned::size);
  Coords shape = largest->shape();
  shape[axis] = 0;
  for (const PlannedPtr& part : parts) shape[axis] += part->shape()[axis];
  if (shape == largest->shape()) return largest;
  const Coords block = natural_box(plan, largest);
  // There may be thousands of these. They stay where they are when the result takes them over.
  std::vector<Expression> inputs = compile_each(plan, parts, block);
  const auto all = std::make_shared<Parts>(Parts{axis, inputs});
  std::int64_t end = 0;
  for (const Expression& part : all->values) all->ends.push_back(end += part.shape()[axis]);
  const auto compute = [all, axis](Worker& worker, const Box& box, Strided out) {
    all->for_each_in(box, [&](const Expression& values, const Box& piece) {
      values.evaluate(worker, piece, out);
      out.data += piece.shape[axis] * out.strides[axis];
    });
  };
  const auto foresee = [all](const Box& box, const Foresight& tell) {
    all->for_each_in(box, tell);
  };
  const std::string name = fmt::format("a concatenation of {} arrays", all->values.size());
  return on_demand(shape, largest->dtype(), {name, block, std::move(inputs), 0, compute, foresee});
}

std::optional<int> concatenation_axis(const Node& node) {
  const auto* algorithm = node.as<AlgorithmPtr>();
  const auto* concat = algorithm ? dynamic_cast<const Concat*>(algorithm->get()) : nullptr;
  return concat != nullptr ? std::optional(concat->axis()) : std::nullopt;
}

}  // namespace chunkwise::internal
