#include <algorithm>

#include "array/layout_choice.hpp"
#include "ops/random/samplers.hpp"
#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

/// A part of a draw: its element at `index` is number `first + dot(index, steps)` of the whole.
struct DrawPart {
  Philox bits;
  Sampler sampler;
  std::int64_t first;
  Coords steps;
};

/// Fills `box` of the part, in runs that are as long as the strides of `out` allow. The parameters
/// lie at the same offsets as the values.
void draw_box(Worker& worker, const DrawPart& part, const Box& box,
              const std::array<std::byte*, 2>& parameters, const Strided& out,
              std::int64_t itemsize) {
  Run row{0, 1, 1};
  Coords rows = box.shape;
  for (int axis = rows.size() - 1; axis >= 0; --axis) {
    if (rows[axis] == 1) continue;
    if (row.count == 1) row.step = part.steps[axis];
    if (part.steps[axis] != row.step * row.count || out.strides[axis] != row.count * itemsize) {
      break;
    }
    row.count *= std::exchange(rows[axis], 1);
  }

  Coords position(rows.size(), 0);
  do {
    row.start = part.first + dot(box.start, part.steps) + dot(position, part.steps);
    for (std::int64_t done = 0; done < row.count; done += Samples::kMaxCount) {
      const std::int64_t offset = dot(position, out.strides) + done * itemsize;
      if (done != 0) worker.poll();
      part.sampler.fill({part.bits,
                         row.part(done, std::min(Samples::kMaxCount, row.count - done)),
                         {parameters[0] + offset, parameters[1] + offset},
                         out.data + offset});
    }
  } while (advance(position, rows));
}

class Draw final : public Algorithm {
 public:
  explicit Draw(DrawPart part) : part_(std::move(part)) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    DrawPart part = part_;
    for (int axis = 0; axis < node.rank(); ++axis) {
      part.first += needed[axis].start * part.steps[axis];
      if (needed[axis].count > 1) part.steps[axis] *= needed[axis].step;
    }
    return {needed, std::vector(node.inputs().size(), needed), std::make_shared<Draw>(part)};
  }

  [[nodiscard]] Recipe recipe() const override {
    const auto [first, second, tag] = part_.bits.words();
    return {"draw", packed(part_.sampler.name, first, second, tag)};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const auto itemsize = static_cast<std::int64_t>(call.dtype.itemsize());
    Coords block_shape = compact_box(call.shape, default_block_bytes() / itemsize);
    std::vector<Expression> parameters;
    for (const PlannedPtr& parameter : call.inputs) {
      const bool leads = std::ranges::any_of(formula_of(parameter).accesses, &Access::has_blocks);
      parameters.push_back(compile(plan, parameter, leads ? &block_shape : nullptr));
    }
    const auto compute = [=, part = part_, dtype = call.dtype](Worker& worker, const Box& box,
                                                               const Strided& out) {
      // Parameters are as wide as the values, so they can have the same strides.
      std::array<std::byte*, 2> values{out.data, out.data};
      for (std::size_t i = 0; i < parameters.size(); ++i) {
        values.at(i) = worker.take(block_shape, dtype).data;
        parameters[i].evaluate(worker, box, {values.at(i), out.strides});
      }
      draw_box(worker, part, box, values, out, itemsize);
    };
    const std::int64_t bytes = std::ssize(parameters) * byte_size(block_shape, call.dtype);
    return on_demand(call.shape, call.dtype,
                     {"random values", block_shape, parameters, bytes, compute});
  }

 private:
  DrawPart part_;
};

const Restorer kRestorer("draw", [](StoredCall& stored) {
  const Sampler sampler = sampler_named(stored.settings.take<std::string>());
  std::array<std::uint32_t, 3> words{};
  for (std::uint32_t& word : words) word = stored.settings.take<std::uint32_t>();
  return sampled(Philox(words), sampler, stored.shape, stored.dtype, stored.inputs);
});

}  // namespace

NodePtr sampled(const Philox& bits, Sampler sampler, const Coords& shape, DType dtype,
                std::vector<NodePtr> parameters) {
  check_shape(shape, dtype);
  for (NodePtr& parameter : parameters) parameter = broadcast(parameter, shape);
  return make_node(shape, dtype,
                   std::make_shared<Draw>(DrawPart{bits, sampler, 0, dense_strides(shape, 1)}),
                   std::move(parameters));
}

}  // namespace chunkwise::internal
