// A user's function on pieces whose shapes differ between the operands and the result. It serves
// xarray's `apply_ufunc` and `map_blocks`.

#include <algorithm>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/adapters.hpp"
#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"
#include "plan/sweep_planning.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// The box that has `counts` pieces from number `first` on, and is whole along the other axes.
Box box_of_pieces(const Coords& shape, const Coords& piece, const Coords& first,
                  const Coords& counts) {
  Box box{Coords(shape.size(), 0), shape};
  for (int axis = 0; axis < piece.size(); ++axis) {
    box.start[axis] = first[axis] * piece[axis];
    box.shape[axis] = std::min(counts[axis] * piece[axis], shape[axis] - box.start[axis]);
  }
  return box;
}

Box box_of_piece(const Coords& shape, const Coords& piece, const Coords& number) {
  return box_of_pieces(shape, piece, number, Coords(piece.size(), 1));
}

Coords whole_piece(const Coords& shape, const Coords& piece) {
  return box_of_piece(shape, piece, Coords(piece.size(), 0)).shape;
}

Region region_of(const Box& box) { return IndexMap::of_box(box).hull(); }

class PieceMap final : public Algorithm {
 public:
  /// `pieces` has the extents of each operand's, and then the result's.
  PieceMap(BlockFunction function, std::vector<Coords> pieces, const Coords& shape)
      : function_(std::move(function)),
        pieces_(std::move(pieces)),
        shape_(shape),
        origin_(shape.size(), 0) {}

  /// To whole pieces, so that the function sees the same ones however its result is sliced.
  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    Coords first = own();
    Coords counts = own();
    for (int axis = 0; axis < own().size(); ++axis) {
      first[axis] = needed[axis].start / own()[axis];
      counts[axis] = needed[axis].last() / own()[axis] - first[axis] + 1;
    }
    const Box produced = box_of_pieces(node.shape(), own(), first, counts);
    const auto moved = std::make_shared<PieceMap>(*this);
    for (int axis = 0; axis < own().size(); ++axis) moved->origin_[axis] += produced.start[axis];
    Narrowed narrowed{region_of(produced), {}, moved};
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      narrowed.inputs.push_back(
          region_of(box_of_pieces(node.inputs()[i]->shape(), pieces_[i], first, counts)));
    }
    return narrowed;
  }

  [[nodiscard]] Recipe recipe() const override {
    Shape extents;
    for (const Coords& piece : pieces_) extents.insert(extents.end(), piece.begin(), piece.end());
    return {"piece_map", packed(extents), {}, function_};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const Coords block = whole_piece(call.shape, own());
    std::int64_t bytes = byte_size(block, call.dtype);
    std::int64_t largest_input = 0;
    std::vector<Expression> inputs;
    std::vector<Coords> shapes;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const PlannedPtr& input = call.inputs[i];
      const Coords box = whole_piece(shapes.emplace_back(input->shape()), pieces_[i]);
      inputs.push_back(compile_for_boxes(plan, input, box));
      bytes += byte_size(box, input->dtype());
      largest_input = std::max(largest_input, input->size());
    }
    const auto read_for = [self = *this, shapes](const Box& box, std::size_t i) {
      Coords number = self.own();
      for (int axis = 0; axis < number.size(); ++axis)
        number[axis] = box.start[axis] / number[axis];
      return box_of_piece(shapes[i], self.pieces_[i], number);
    };
    const auto compute = [=, self = *this, dtype = call.dtype](Worker& worker, const Box& box,
                                                               const Strided& out) {
      std::vector<Block> values;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Box read = read_for(box, i);
        const Strided dense = worker.take(read.shape, inputs[i].dtype());
        inputs[i].evaluate(worker, read, dense);
        values.push_back({dense.data, inputs[i].dtype(), product(read.shape)});
      }
      worker.poll();
      const Strided result = worker.take(box.shape, dtype);
      self.function_({result.data, dtype, product(box.shape)}, values, self.window(box, result));
      copy_strided(out, result, box.shape, dtype.itemsize());
    };
    const auto foresee = [=](const Box& box, const Foresight& tell) {
      for (std::size_t i = 0; i < inputs.size(); ++i) tell(inputs[i], read_for(box, i));
    };
    // The function gets copies, and is likely to make more.
    const PlannedPtr result =
        on_demand(call.shape, call.dtype,
                  {"a function of xarray's", block, inputs, 4 * bytes, compute, foresee});
    // A small result is likely to be read many times.
    return result->size() <= largest_input / 4 ? materialize(plan, result, block) : result;
  }

 private:
  [[nodiscard]] const Coords& own() const { return pieces_.back(); }

  [[nodiscard]] Window window(const Box& box, const Strided& values) const {
    Coords start = box.start;
    for (int axis = 0; axis < start.size(); ++axis) start[axis] += origin_[axis];
    return {start.to_shape(), box.shape.to_shape(), values.strides.to_shape(), shape_.to_shape()};
  }

  BlockFunction function_;
  std::vector<Coords> pieces_;
  /// That of the whole result, and where the node's first element lies in it.
  Coords shape_;
  Coords origin_;
};

NodePtr mapped_pieces(BlockFunction function, std::vector<NodePtr> inputs,
                      std::vector<Coords> pieces, const Coords& shape, DType dtype) {
  const Coords own = pieces.back();
  const auto check_piece = [&](const Coords& piece, const Coords& whole) {
    if (piece.size() != own.size() || piece.size() > whole.size() || product(whole) == 0 ||
        std::ranges::any_of(piece, [](std::int64_t extent) { return extent < 1; })) {
      fail<ValueError>("pieces of {} cannot cover the shape {}", to_string(piece),
                       to_string(whole));
    }
  };
  if (!function) throw ValueError("the block function is empty");
  check_piece(own, shape);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Coords wanted = inputs[i]->shape();
    check_piece(pieces[i], wanted);
    for (int axis = 0; axis < own.size(); ++axis) {
      const std::int64_t count = ceil_div(shape[axis], own[axis]);
      if (wanted[axis] == 1) {
        pieces[i][axis] = 1;
        wanted[axis] = count;
      } else if (ceil_div(wanted[axis], pieces[i][axis]) < count) {
        fail<ValueError>("an operand has fewer pieces along axis {} than the result", axis);
      }
    }
    inputs[i] = broadcast(inputs[i], wanted);
  }
  return make_node(shape, dtype,
                   std::make_shared<PieceMap>(std::move(function), std::move(pieces), shape),
                   std::move(inputs));
}

const Restorer kRestorer("piece_map", [](StoredCall& stored) {
  const auto extents = stored.settings.take<Shape>();
  const auto count = std::ssize(stored.inputs) + 1;
  const auto rank = std::min<std::int64_t>(std::ssize(extents) / count, kMaxRank);
  std::vector<Coords> pieces;
  for (std::int64_t i = 0; i < count; ++i) {
    pieces.emplace_back(Shape(extents.begin() + i * rank, extents.begin() + (i + 1) * rank));
  }
  return mapped_pieces(stored.recipe.function, stored.inputs, pieces, stored.shape, stored.dtype);
});

}  // namespace

Array map_pieces(BlockFunction function, const std::vector<Pieces>& operands, const Shape& shape,
                 const Shape& piece, DType dtype) {
  check_shape(shape, dtype);
  std::vector<NodePtr> inputs;
  std::vector<Coords> pieces;
  for (const Pieces& operand : operands) {
    inputs.push_back(node_of(operand.array));
    pieces.emplace_back(operand.piece);
  }
  pieces.emplace_back(piece);
  return make_array(
      mapped_pieces(std::move(function), std::move(inputs), std::move(pieces), shape, dtype));
}

}  // namespace chunkwise
