#include "plan/structure/reshape.hpp"

#include <algorithm>

#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

Coords axes_of(const Coords& all, int begin, int end) {
  Coords part;
  for (int axis = begin; axis < end; ++axis) part.push_back(all[axis]);
  return part;
}

/// Axes of the input and of the result that hold the same elements, and cannot be split further.
struct Span {
  int from_begin;
  int from_end;
  int to_begin;
  int to_end;

  [[nodiscard]] bool is_one_to_one() const {
    return from_end == from_begin + 1 && to_end == to_begin + 1;
  }
};

using Spans = std::vector<Span>;

/// Neither shape has an axis of one element.
Spans match_axes(const Coords& from, const Coords& to) {
  Spans spans;
  for (int i = 0, j = 0; i < from.size();) {
    Span span{i, 0, j, 0};
    std::int64_t from_size = from[i++];
    std::int64_t to_size = to[j++];
    while (from_size != to_size) {
      if (from_size < to_size) {
        from_size *= from[i++];
      } else {
        to_size *= to[j++];
      }
    }
    span.from_end = i;
    span.to_end = j;
    spans.push_back(span);
  }
  return spans;
}

/// Within each span, a block is a range of consecutive elements. That is a few boxes of the input.
struct Reshaping {
  Coords input_shape;
  Coords shape;
  Spans spans;

  /// Where a box of the input goes in a block.
  struct Place {
    std::int64_t offset;
    Coords strides;
  };
  using Visit = std::function<void(const Box& part, const Place& to)>;

  void for_each_part(const Box& box, const Coords& strides, const Visit& visit) const {
    const Coords zeros(input_shape.size(), 0);
    Box part{zeros, zeros};
    visit_spans(visit, box, strides, 0, part, {0, zeros});
  }

  /// `part` and `to` are settled for the spans before `number`.
  void visit_spans(const Visit& visit, const Box& box,  // NOLINT(misc-no-recursion)
                   const Coords& strides, std::size_t number, Box& part, Place to) const {
    if (number == spans.size()) {
      visit(part, to);
      return;
    }
    const Span& span = spans[number];
    const Coords from = axes_of(input_shape, span.from_begin, span.from_end);
    const Coords steps = dense_strides(from, 1);
    const std::int64_t stride = strides[span.to_end - 1];
    std::int64_t first = ravel(axes_of(box.start, span.to_begin, span.to_end),
                               axes_of(shape, span.to_begin, span.to_end));
    for (std::int64_t left = product(axes_of(box.shape, span.to_begin, span.to_end)); left > 0;) {
      const Coords position = unravel(first, from);
      int outermost = 0;
      while (first % steps[outermost] != 0 || steps[outermost] > left) ++outermost;
      const std::int64_t count =
          std::min(left / steps[outermost], from[outermost] - position[outermost]);
      for (int axis = 0; axis < from.size(); ++axis) {
        part.start[span.from_begin + axis] = position[axis];
        part.shape[span.from_begin + axis] = axis > outermost ? from[axis] : 1;
        to.strides[span.from_begin + axis] = steps[axis] * stride;
      }
      part.shape[span.from_begin + outermost] = count;
      visit_spans(visit, box, strides, number + 1, part, to);
      const std::int64_t taken = count * steps[outermost];
      to.offset += taken * stride;
      first += taken;
      left -= taken;
    }
  }
};

class Reshape final : public Algorithm {
 public:
  explicit Reshape(Spans spans) : spans_(std::move(spans)) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Narrowed narrowed = Algorithm::narrow(node, needed);
    for (const Span& span : spans_) {
      if (!span.is_one_to_one()) continue;
      narrowed.produced[span.to_begin] = needed[span.to_begin];
      narrowed.inputs.front()[span.from_begin] = needed[span.to_begin];
    }
    return narrowed;
  }

  [[nodiscard]] Recipe recipe() const override { return {"reshape"}; }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const PlannedPtr& input = call.inputs.front();
    const Coords natural = natural_box(plan, input);
    Coords block_shape;
    Coords input_box;
    for (const Span& span : spans_) {
      const Coords to = axes_of(call.shape, span.to_begin, span.to_end);
      std::int64_t elements = product(axes_of(natural, span.from_begin, span.from_end));
      // A short new axis, such as the months of a year, stays whole.
      if (to.size() > 1 && to.back() <= 4 * elements) elements = std::max(elements, to.back());
      for (const std::int64_t extent : slab_of(to, elements)) block_shape.push_back(extent);
      const Coords from = axes_of(input->shape(), span.from_begin, span.from_end);
      for (const std::int64_t extent : slab_of(from, elements)) input_box.push_back(extent);
    }
    const Expression values = compile_for_boxes(plan, input, input_box);
    const Reshaping reshaping{input->shape(), call.shape, spans_};
    const auto compute = [=](Worker& worker, const Box& box, const Strided& out) {
      reshaping.for_each_part(box, out.strides, [&](const Box& part, const Reshaping::Place& to) {
        values.evaluate(worker, part, {out.data + to.offset, to.strides});
      });
    };
    const auto foresee = [=](const Box& box, const Foresight& tell) {
      reshaping.for_each_part(box, Coords(box.shape.size(), 0),
                              [&](const Box& part, auto&) { tell(values, part); });
    };
    return on_demand(call.shape, call.dtype,
                     {"a reshaped array", block_shape, {values}, 0, compute, foresee});
  }

 private:
  Spans spans_;
};

Coords without_ones(const Coords& shape) {
  Coords rest;
  for (const std::int64_t extent : shape) {
    if (extent != 1) rest.push_back(extent);
  }
  return rest;
}

const Restorer kRestorer("reshape", [](StoredCall& stored) {
  return reshaped(stored.inputs.at(0), stored.shape);
});

}  // namespace

std::optional<IndexMap> reshape_as_map(const Coords& from, const Coords& to) {
  if (without_ones(from) != without_ones(to)) return {};
  if (from == to) return IndexMap::identity(from);
  std::vector<int> order;
  int axis = 0;
  for (const std::int64_t extent : to) {
    while (extent != 1 && from[axis] == 1) ++axis;
    order.push_back(extent == 1 ? -1 : axis++);
  }
  return IndexMap::arrange(from, order);
}

NodePtr reshaped(const NodePtr& input, const Coords& shape) {
  if (const auto map = reshape_as_map(input->shape(), shape)) return view(input, *map);
  if (input->size() == 0) return filled(shape, Scalar::zero(input->dtype()));
  const Coords from = without_ones(input->shape());
  const Coords to = without_ones(shape);
  const NodePtr squeezed = view(input, reshape_as_map(input->shape(), from).value());
  const NodePtr result =
      make_node(to, input->dtype(), std::make_shared<Reshape>(match_axes(from, to)), {squeezed});
  return view(result, reshape_as_map(to, shape).value());
}

}  // namespace chunkwise::internal
