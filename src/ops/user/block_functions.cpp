#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "api/state.hpp"
#include "array/block_grid.hpp"
#include "array/layout_choice.hpp"
#include "base/fail.hpp"
#include "chunkwise/functions.hpp"
#include "chunkwise/manipulation.hpp"
#include "plan/shapes/halo.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// How a user's function cuts an array into blocks.
struct BlockMapping {
  BlockFunction function;
  Coords shape;
  /// At least 1 and, unless it is empty, at most `shape` on each axis.
  Coords block_shape;
  Coords halo;
  /// The axes along which blocks end at the array's edge. Empty if there are none.
  std::vector<bool> ends_at_edge{};
};

using MappingPtr = std::shared_ptr<const BlockMapping>;

class BlockMap final : public Algorithm {
 public:
  BlockMap(MappingPtr mapping, const Coords& origin)
      : mapping_(std::move(mapping)), origin_(origin) {}

  /// To whole blocks, so that the function sees the same ones however its result is sliced.
  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    const Region produced = whole_cells(needed, mapping_->block_shape, node.shape());
    Region read = produced;
    Coords origin = origin_;
    for (int axis = 0; axis < node.rank(); ++axis) {
      read[axis].count += 2 * mapping_->halo[axis];
      origin[axis] += produced[axis].start;
    }
    return {produced, std::vector(node.inputs().size(), read),
            std::make_shared<BlockMap>(mapping_, origin)};
  }

  [[nodiscard]] bool reads_blocks_again() const override {
    return mapping_->halo != Coords(mapping_->halo.size(), 0);
  }

  [[nodiscard]] Recipe recipe() const override {
    Packer out;
    out.put(mapping_->block_shape, mapping_->halo);
    if (!mapping_->ends_at_edge.empty()) out.put(mapping_->ends_at_edge);
    return {"block_map", out.release(), {}, mapping_->function};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    Coords margin = mapping_->halo;
    for (std::int64_t& width : margin) width *= 2;
    std::vector<DType> types;
    for (const PlannedPtr& input : call.inputs) types.push_back(input->dtype());
    const auto run = [self = *this, types, dtype = call.dtype](const HaloBox& box,
                                                               const Strided& out) {
      self.call_function(box, types, dtype, out);
    };
    return plan_halo(plan, call,
                     {.name = "a block function",
                      .block_shape = mapping_->block_shape,
                      .margin = margin,
                      .run = run,
                      .is_costly = true});
  }

 private:
  void call_function(const HaloBox& box, const std::vector<DType>& types, DType dtype,
                     const Strided& out) const {
    // What the function sees, within the whole array; and where the block lies in that.
    Box seen{box.own.start, box.grown};
    Coords inset = mapping_->halo;
    for (int axis = 0; axis < inset.size(); ++axis) {
      const std::int64_t start = box.own.start[axis] + origin_[axis];
      std::int64_t after = inset[axis];
      if (!mapping_->ends_at_edge.empty() && mapping_->ends_at_edge[axis]) {
        inset[axis] = std::min(inset[axis], start);
        after = std::min(after, mapping_->shape[axis] - start - box.own.shape[axis]);
      }
      seen.start[axis] = start - inset[axis];
      seen.shape[axis] = inset[axis] + box.own.shape[axis] + after;
    }
    const std::int64_t size = product(seen.shape);
    const auto inputs = box.worker.scratch().take_array<Block>(types.size());
    for (std::size_t i = 0; i < types.size(); ++i) {
      Strided values = box.inputs[i];
      if (seen.shape != box.grown) {
        const std::int64_t unseen =
            dot(mapping_->halo, values.strides) - dot(inset, values.strides);
        const Strided part{values.data + unseen, values.strides};
        values = box.worker.take(seen.shape, types[i]);
        copy_strided(values, part, seen.shape, types[i].itemsize());
      }
      inputs[i] = {values.data, types[i], size};
    }
    const bool in_place = seen.shape == box.own.shape && seen.shape == mapping_->block_shape;
    const Strided result = in_place ? out : box.worker.take(seen.shape, dtype);
    std::memset(result.data, 0, static_cast<std::size_t>(size) * dtype.itemsize());
    mapping_->function({result.data, dtype, size}, inputs,
                       {seen.start.to_shape(), seen.shape.to_shape(), result.strides.to_shape(),
                        mapping_->shape.to_shape()});
    if (!in_place) copy_strided(out, result.at(inset), box.own.shape, dtype.itemsize());
  }

  MappingPtr mapping_;
  /// Where the node's first element lies in the whole result.
  Coords origin_;
};

/// Each of `padded`, of which there may be none, has the mapping's shape grown by the halo.
NodePtr mapped_blocks(BlockMapping mapping, DType dtype, std::vector<NodePtr> padded) {
  const auto shared = std::make_shared<const BlockMapping>(std::move(mapping));
  return make_node(shared->shape, dtype,
                   std::make_shared<BlockMap>(shared, Coords(shared->shape.size(), 0)),
                   std::move(padded));
}

const Restorer kRestorer("block_map", [](StoredCall& stored) {
  Unpacker& in = stored.settings;
  BlockMapping mapping{stored.recipe.function, stored.shape, in.take<Coords>(), in.take<Coords>()};
  if (!in.at_end()) mapping.ends_at_edge = in.take<std::vector<bool>>();
  return mapped_blocks(std::move(mapping), stored.dtype, stored.inputs);
});

template <class T>
std::vector<T> for_each_axis(const std::vector<T>& given, int rank, const char* what) {
  if (given.size() == 1) return std::vector<T>(rank, given.front());
  if (std::ssize(given) != rank) {
    fail<ValueError>("{} has {} entries, and the array {} axes", what, given.size(), rank);
  }
  return given;
}

/// The blocks of the first source that the operands are element-wise functions of, unless they are
/// too large to hold one of for each worker. Else blocks for the CPU's cache.
Coords natural_blocks(const std::vector<NodePtr>& operands, DType dtype) {
  constexpr std::int64_t kLargest = 8 * kMiB;
  const Coords& shape = operands.front()->shape();
  for (NodePtr node : operands) {
    while (node->as<Apply>() != nullptr) {
      node = *std::ranges::max_element(node->inputs(), {}, &Node::size);
    }
    const auto* loaded = node->as<Load>();
    if (loaded == nullptr || node->shape() != shape || loaded->source->memory() != nullptr)
      continue;
    const Coords block = fitted_block(loaded->source->block_shape(), shape);
    if (byte_size(block, node->dtype()) <= kLargest) return block;
  }
  const auto itemsize = static_cast<std::int64_t>(dtype.itemsize());
  return fitted_block(compact_box(shape, default_block_bytes() / itemsize), shape);
}

/// The budget has no say, so that the function sees the same blocks on every machine.
Coords default_blocks(const std::vector<NodePtr>& operands, const Coords& halo, DType dtype) {
  Coords margin = halo;
  for (std::int64_t& width : margin) width *= 2;
  const std::size_t itemsize = std::max(dtype.itemsize(), operands.front()->dtype().itemsize());
  return cell_for_margin(natural_blocks(operands, dtype), margin, operands.front()->shape(),
                         itemsize, 256 * kMiB);
}

NodePtr padded(const NodePtr& operand, const Shape& halo, const std::vector<std::string>& modes) {
  Array array = make_array(operand);
  for (std::size_t axis = 0; axis < halo.size(); ++axis) {
    std::vector<PadWidth> widths(halo.size());
    if (operand->size() != 0) widths[axis] = {halo[axis], halo[axis]};
    constexpr std::array kModes{"symmetric", "reflect", "edge", "wrap", "constant", "none"};
    if (std::ranges::count(kModes, modes[axis]) == 0) {
      fail<ValueError>("unknown mode '{}'; use {}", modes[axis], fmt::join(kModes, ", "));
    }
    array = pad(array, widths, modes[axis] == "none" ? "edge" : modes[axis]);
  }
  return node_of(array);
}

/// Calls `tear_down`, if there is one, after `work`. The first exception is the one that is thrown.
template <class Work>
void tearing_down(const std::function<void(const Window&, GeneratorState&)>& tear_down,
                  const Window& window, GeneratorState& state, Work work) {
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  try {
    if (tear_down) tear_down(window, state);
  } catch (...) {
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
}

struct Generation {
  BlockGenerator fill;
  GenerateOptions options;
  Coords block_shape;

  void fill_block(const Block& out, const Window& window, GeneratorState& state) const {
    if (options.set_up_block) state.block = options.set_up_block(window, state);
    tearing_down(options.tear_down_block, window, state, [&] { fill(out, window, state); });
    state.block.reset();
  }

  void fill_chunk(const Block& out, const Window& chunk, GeneratorState& state) const {
    const std::size_t itemsize = out.dtype.itemsize();
    const AlignedBuffer buffer(static_cast<std::size_t>(byte_size(block_shape, out.dtype)));
    const Strided whole{static_cast<std::byte*>(out.data), chunk.strides};
    const Coords blocks = grid_shape(chunk.shape, block_shape);
    if (options.set_up_chunk) state.chunk = options.set_up_chunk(chunk);
    tearing_down(options.tear_down_chunk, chunk, state, [&] {
      Coords position(blocks.size(), 0);
      do {
        const Box box = cell_box(position, block_shape, chunk.shape);
        const Strided values{buffer.data(), dense_strides(box.shape, itemsize)};
        Window window{chunk.start, box.shape.to_shape(), values.strides.to_shape(),
                      chunk.array_shape};
        for (int axis = 0; axis < blocks.size(); ++axis) window.start[axis] += box.start[axis];
        std::memset(buffer.data(), 0, buffer.size());
        fill_block({buffer.data(), out.dtype, product(box.shape)}, window, state);
        copy_strided(whole.at(box.start), values, box.shape, itemsize);
      } while (advance(position, blocks));
    });
  }
};

ArrayGeometry geometry_for(const Shape& shape, DType dtype, const GenerateOptions& options) {
  check_shape(shape, dtype);
  return choose_geometry(shape, dtype, Scalar::zero(dtype),
                         {.chunk_shape = options.chunk_shape, .block_shape = options.block_shape},
                         {});
}

void require_function(bool is_given) {
  if (!is_given) throw ValueError("the block function is empty");
}

}  // namespace

Array map_blocks(BlockFunction function, const std::vector<Array>& operands,
                 const MapBlocksOptions& options) {
  require_function(static_cast<bool>(function));
  if (operands.empty()) throw TypeError("map_blocks needs an array; generate needs none");
  std::vector<Term> terms;
  Coords shape;
  for (const Array& operand : operands) {
    shape = broadcast_shapes(shape, terms.emplace_back(node_of(operand)).node()->shape());
  }
  const DType dtype = options.dtype.value_or(common_type(terms));
  const Shape halo = for_each_axis(options.halo, shape.size(), "halo");
  const auto modes = for_each_axis(options.boundary, shape.size(), "boundary");
  constexpr std::int64_t kMaxHalo = std::int64_t{1} << 20;
  for (const std::int64_t width : halo) {
    if (width < 0 || width > kMaxHalo) {
      fail<ValueError>("a halo must be from 0 to {}, not {}", kMaxHalo, width);
    }
  }

  std::vector<NodePtr> nodes;
  for (const Term& term : terms) nodes.push_back(broadcast(term.node(), shape));
  const Coords block = options.block_shape ? fitted_block(*options.block_shape, shape)
                                           : default_blocks(nodes, halo, dtype);
  for (NodePtr& node : nodes) node = padded(node, halo, modes);
  BlockMapping mapping{std::move(function), shape, block, halo};
  if (std::ranges::count(modes, "none") != 0) {
    for (const std::string& mode : modes) mapping.ends_at_edge.push_back(mode == "none");
  }
  return result_of(mapped_blocks(std::move(mapping), dtype, std::move(nodes)),
                   {operands.begin(), operands.end()});
}

Array generate(BlockGenerator fill, const Shape& shape, DType dtype,
               const GenerateOptions& options) {
  require_function(static_cast<bool>(fill));
  const ArrayGeometry geometry = geometry_for(shape, dtype, options);
  const Generation generation{std::move(fill), options, fitted_block(geometry.block_shape, shape)};
  const bool by_chunks = options.set_up_chunk || options.tear_down_chunk;
  auto function = [generation, by_chunks](const Block& out, auto /*inputs*/, const Window& window) {
    GeneratorState state;
    by_chunks ? generation.fill_chunk(out, window, state)
              : generation.fill_block(out, window, state);
  };
  const Coords unit =
      by_chunks ? fitted_block(geometry.chunk_shape, shape) : generation.block_shape;
  return make_array(
      mapped_blocks({std::move(function), shape, unit, Coords(unit.size(), 0)}, dtype, {}));
}

Array generate(std::function<void(const Block&, const Window&)> fill, const Shape& shape,
               DType dtype, const GenerateOptions& options) {
  require_function(static_cast<bool>(fill));
  return generate([fill = std::move(fill)](const Block& out, const Window& window,
                                           GeneratorState&) { fill(out, window); },
                  shape, dtype, options);
}

Array generate(BlockFunction fill, const Shape& shape, DType dtype,
               const GenerateOptions& options) {
  require_function(static_cast<bool>(fill));
  if (!options.set_up_chunk && !options.tear_down_chunk && !options.set_up_block &&
      !options.tear_down_block) {
    // Unwrapped, so that `serialize` can tell what it is.
    const Coords block = fitted_block(geometry_for(shape, dtype, options).block_shape, shape);
    return make_array(
        mapped_blocks({std::move(fill), shape, block, Coords(block.size(), 0)}, dtype, {}));
  }
  return generate(
      [fill = std::move(fill)](const Block& out, const Window& window) { fill(out, {}, window); },
      shape, dtype, options);
}

}  // namespace chunkwise
