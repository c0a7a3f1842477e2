#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "array/source.hpp"
#include "graph/node.hpp"
#include "index/projection.hpp"

namespace chunkwise::internal {

class Expression;
class Worker;

/// Is told that an expression will be evaluated in a box.
using Foresight = std::function<void(const Expression&, const Box&)>;

/// What a pass reads: a grid of blocks that are decoded or computed on demand, or plain memory.
class Input {
 public:
  Input(const Coords& shape, DType dtype, const Coords& block_shape);
  virtual ~Input() = default;

  [[nodiscard]] const Coords& shape() const { return shape_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const BlockGrid& grid() const { return grid_; }
  [[nodiscard]] std::int64_t block_bytes() const { return block_bytes_; }

  /// Whether plans may count on plain memory, which has no blocks to line up with.
  [[nodiscard]] virtual bool is_plain() const { return source()->memory() != nullptr; }
  /// The source that has the values now. Null if they are computed.
  [[nodiscard]] virtual const Source* source() const = 0;
  /// Whether the blocks of its source come over a network.
  [[nodiscard]] virtual bool is_remote() const { return false; }
  /// Whether filling a block may fill others first, so that every block must go through the cache.
  [[nodiscard]] virtual bool fills_in_order() const { return false; }
  /// Whether a block should rather be stored than filled twice.
  [[nodiscard]] virtual bool is_costly() const { return false; }
  /// How many neighbouring blocks along `axis` are computed from the same blocks of other inputs.
  [[nodiscard]] virtual std::int64_t siblings(int /*axis*/) const { return 1; }

  /// Fills a whole block in C order. What lies beyond the array's edge is unspecified.
  virtual void fill(Worker& worker, const Coords& block, MutableBytes out) const;

  /// What `fill` evaluates, each element at most once when each block is filled once.
  [[nodiscard]] virtual std::span<const Expression> expressions() const;
  /// Tells what `fill` would evaluate for `box`, one block cut to the array, if that is known.
  virtual void foresee(const Box& /*box*/, const Foresight& /*tell*/) const {}
  /// The memory that `fill` needs on each worker, and for the blocks that it keeps in the cache.
  [[nodiscard]] virtual std::int64_t fill_bytes() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;

 private:
  Coords shape_;
  DType dtype_;
  std::int64_t block_bytes_;
  BlockGrid grid_;
};

using InputPtr = std::shared_ptr<const Input>;

InputPtr make_input(SourcePtr source);

/// An input whose blocks are computed from nothing but what `fill` knows.
class ComputedInput : public Input {
 public:
  using Input::Input;

  [[nodiscard]] bool is_plain() const final { return false; }
  [[nodiscard]] const Source* source() const final { return nullptr; }
  void fill(Worker& worker, const Coords& block, MutableBytes out) const final;
  /// By default, the most that one of its expressions needs.
  [[nodiscard]] std::int64_t fill_bytes() const override;

 protected:
  /// Writes the values of `box`, which is one block cut to the array, to `out`, a whole block.
  /// What it takes from the worker is given back when it returns.
  virtual void compute(Worker& worker, const Box& box, const Strided& out) const = 0;
};

}  // namespace chunkwise::internal
