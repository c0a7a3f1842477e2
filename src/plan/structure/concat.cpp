#include "plan/structure/concat.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "chunkwise/error.hpp"
#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

class JoinedInput final : public ComputedInput {
 public:
  JoinedInput(const Coords& shape, DType dtype, const Coords& block_shape, int axis,
              std::vector<Expression> parts)
      : ComputedInput(shape, dtype, block_shape),
        axis_(axis),
        parts_(std::move(parts)),
        fill_bytes_(ComputedInput::fill_bytes()) {
    std::int64_t end = 0;
    for (const Expression& part : parts_) ends_.push_back(end += part.shape()[axis]);
  }

  [[nodiscard]] std::span<const Expression> expressions() const override { return parts_; }
  [[nodiscard]] std::int64_t fill_bytes() const override { return fill_bytes_; }
  [[nodiscard]] std::string description() const override {
    return fmt::format("a concatenation of {} arrays", parts_.size());
  }

  void foresee(const Box& box, const Foresight& tell) const override { for_each_part(box, tell); }

 private:
  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    Strided to = out;
    for_each_part(box, [&](const Expression& values, const Box& part) {
      values.evaluate(worker, part, to);
      to.data += part.shape[axis_] * out.strides[axis_];
    });
  }

  template <class Visit>
  void for_each_part(const Box& box, const Visit& visit) const {
    const std::int64_t end = box.start[axis_] + box.shape[axis_];
    Box part = box;
    for (std::int64_t position = box.start[axis_]; position < end; position += part.shape[axis_]) {
      const auto number = std::ranges::upper_bound(ends_, position) - ends_.begin();
      part.start[axis_] = position - (ends_[number] - parts_[number].shape()[axis_]);
      part.shape[axis_] = std::min(end, ends_[number]) - position;
      visit(parts_[number], part);
    }
  }

  int axis_;
  std::vector<Expression> parts_;
  std::int64_t fill_bytes_;
  std::vector<std::int64_t> ends_;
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
  const Coords block_shape = natural_box(plan, largest);
  std::vector<Expression> compiled;
  for (const PlannedPtr& part : parts) {
    if (part->size() != 0) compiled.push_back(compile_for_boxes(plan, part, block_shape));
  }
  return leaf(std::make_shared<JoinedInput>(shape, largest->dtype(), block_shape, axis,
                                            std::move(compiled)));
}

std::optional<int> concatenation_axis(const Node& node) {
  const auto* algorithm = node.as<AlgorithmPtr>();
  const auto* concat = algorithm ? dynamic_cast<const Concat*>(algorithm->get()) : nullptr;
  return concat != nullptr ? std::optional(concat->axis()) : std::nullopt;
}

}  // namespace chunkwise::internal
