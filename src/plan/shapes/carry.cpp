#include "plan/shapes/carry.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <unordered_map>

#include "base/strided.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"
#include "runtime/sweep.hpp"
#include "store/files/file.hpp"
#include "store/files/local_path.hpp"

namespace chunkwise::internal {

namespace {

/// The states at the end of each block, in memory if the budget has room and else in a temporary
/// file. With them any block can be computed again by itself. Thread-safe.
class KeptStates {
 public:
  KeptStates(Plan& plan, std::int64_t count, std::int64_t bytes_each)
      : bytes_each_(bytes_each),
        in_memory_(plan.reserve(checked_multiply(count, bytes_each))),
        temp_dir_(plan.temp_dir()) {}

  void put(std::int64_t number, ByteView states) {
    std::unique_lock lock(mutex_);
    if (in_memory_) {
      held_.try_emplace(number, states.begin(), states.end());
      return;
    }
    if (!file_) file_.emplace(File::nameless(temp_dir_.empty() ? temporary_root() : temp_dir_));
    const File& file = *file_;
    lock.unlock();
    file.write(number * bytes_each_, {&states, 1});
  }

  /// They must have been put.
  void get(std::int64_t number, MutableBytes states) {
    if (!in_memory_) return file_.value().read(number * bytes_each_, states);
    const std::scoped_lock lock(mutex_);
    std::ranges::copy(held_.at(number), states.begin());
  }

 private:
  std::int64_t bytes_each_;
  bool in_memory_;
  std::string temp_dir_;
  std::mutex mutex_;
  std::unordered_map<std::int64_t, Bytes> held_;
  std::optional<File> file_;
};

/// A column is the blocks that hold the same lanes. A block whose column has not reached it yet
/// first has those before it filled, through the cache, where they wait for their own readers.
class CarriedInput final : public ComputedInput {
 public:
  CarriedInput(Plan& plan, const PlannedCall& call, const Coords& block_shape, int axis,
               Carry carry, Expression input)
      : ComputedInput(call.shape, call.dtype, block_shape),
        axis_(axis),
        carry_(std::move(carry)),
        input_(std::move(input)),
        boundaries_(with_extent(grid().blocks, axis, grid().blocks[axis] - 1)),
        kept_(plan, product(boundaries_), state_bytes(block_shape)) {}

  [[nodiscard]] std::span<const Expression> expressions() const override { return {&input_, 1}; }
  [[nodiscard]] std::string description() const override { return "running results"; }
  [[nodiscard]] bool fills_in_order() const override { return product(boundaries_) != 0; }

  [[nodiscard]] std::int64_t fill_bytes() const override {
    const std::int64_t own = block_bytes() + state_bytes(grid().block_shape);
    return ComputedInput::fill_bytes() + (fills_in_order() ? 4 : 2) * own;
  }

  /// Also tells of the blocks before it that nothing has told of.
  void foresee(const Box& box, const Foresight& tell) const override {
    const std::int64_t end = box.start[axis_] + box.shape[axis_];
    Box all = box;
    {
      const std::scoped_lock lock(mutex_);
      std::int64_t& foreseen = column_of(position_of(box)).foreseen;
      all.start[axis_] = std::min(foreseen, box.start[axis_]);
      foreseen = std::max(foreseen, end);
    }
    all.shape[axis_] = end - all.start[axis_];
    tell(input_, all);
  }

 private:
  struct Column {
    /// How many of its blocks have their states kept.
    std::int64_t done = 0;
    /// How far along the axis `foresee` has told of the input.
    std::int64_t foreseen = 0;
  };

  [[nodiscard]] std::int64_t state_bytes(const Coords& shape) const {
    return product(shape) / shape[axis_] * std::ssize(carry_.first_state);
  }

  [[nodiscard]] Coords position_of(const Box& box) const {
    return grid_shape(box.start, grid().block_shape);
  }

  /// Needs `mutex_`.
  Column& column_of(const Coords& position) const {
    return columns_[ravel(with_extent(position, axis_, 0), grid().blocks)];
  }

  [[nodiscard]] std::int64_t done_in_column(const Coords& position) const {
    const std::scoped_lock lock(mutex_);
    return column_of(position).done;
  }

  void begin_anew(MutableBytes states) const {
    for (auto next = states.begin(); next != states.end();)
      next = std::ranges::copy(carry_.first_state, next).out;
  }

  /// A worker waits only for earlier blocks, so no two wait for each other.
  void get_states_before(Worker& worker, const Coords& position, MutableBytes states) const {
    if (position[axis_] == 0) return begin_anew(states);
    const auto fill_earlier = [&](std::int64_t step, bool waits) {
      const std::int64_t block = ravel(with_extent(position, axis_, step), grid().blocks);
      BlockCache::Entry* entry = worker.cache().acquire(worker, *this, block, waits);
      if (entry != nullptr) worker.cache().release(worker, entry, 0);
      return entry != nullptr;
    };
    for (std::int64_t done = 0; (done = done_in_column(position)) < position[axis_];) {
      // It takes the first block that no other worker has, so that they decode side by side.
      std::int64_t step = done;
      while (step < position[axis_] && !fill_earlier(step, false)) ++step;
      if (step == position[axis_]) fill_earlier(done, true);
    }
    kept_.get(ravel(with_extent(position, axis_, position[axis_] - 1), boundaries_), states);
  }

  /// Through dense rows of `width` lanes, which are those of `box` along the axis.
  void step_down(const Box& box, std::byte* values, std::int64_t width, std::byte* states) const {
    // A step goes down a few columns at a time, so only a few rows may be long.
    constexpr std::int64_t kStripBytes = 16 * kKiB;
    constexpr std::int64_t kFewRows = 4;
    const std::int64_t row_bytes = byte_size({width}, dtype());
    const std::int64_t strip = std::max(kStripBytes / row_bytes, kFewRows);
    const std::int64_t end = box.start[axis_] + box.shape[axis_];
    auto restart = std::ranges::lower_bound(carry_.restarts, box.start[axis_]);
    for (std::int64_t row = box.start[axis_]; row < end;) {
      if (restart != carry_.restarts.end() && *restart == row) {
        begin_anew({states, width * carry_.first_state.size()});
        ++restart;
      }
      const std::int64_t rows =
          std::min({strip, end - row, restart != carry_.restarts.end() ? *restart - row : strip});
      carry_.step(values, rows, width, states);
      values += rows * row_bytes;
      row += rows;
    }
  }

  /// The values are dense: a table for each position before the axis.
  void step_through(Worker& worker, const Box& box, const Strided& values,
                    MutableBytes states) const {
    const std::int64_t item = byte_size({}, dtype());
    const std::int64_t width = values.strides[axis_] / item;
    const std::int64_t rows = box.shape[axis_];
    const std::int64_t tables = product(box.shape) / rows / width;
    const auto values_of = [&](std::int64_t table) {
      return values.data + table * rows * width * item;
    };
    const auto states_of = [&](std::int64_t table) {
      return &states[table * width * carry_.first_state.size()];
    };
    // All blocks of a column are cut alike, so a step may lay out its states as it likes.
    std::int64_t table = 0;
    if (width == 1 && tables >= kCarryColumns) {
      // One lane alone would wait for each of its steps, so several are laid side by side.
      const Strided side_by_side = worker.take({rows, kCarryColumns}, dtype());
      for (; table + kCarryColumns <= tables; table += kCarryColumns) {
        const Strided lanes{values_of(table), {item, rows * item}};
        copy_strided(side_by_side, lanes, {rows, kCarryColumns}, item);
        step_down(box, side_by_side.data, kCarryColumns, states_of(table));
        copy_strided(lanes, side_by_side, {rows, kCarryColumns}, item);
      }
    }
    for (; table < tables; ++table) step_down(box, values_of(table), width, states_of(table));
  }

  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    // The input comes first, so that workers decode side by side even within one column.
    const Strided values = box.shape == grid().block_shape ? out : worker.take(box.shape, dtype());
    input_.evaluate(worker, box, values);
    const Coords position = position_of(box);
    const MutableBytes states = worker.scratch().take(state_bytes(box.shape));
    get_states_before(worker, position, states);
    step_through(worker, box, values, states);
    if (position[axis_] < boundaries_[axis_] && done_in_column(position) == position[axis_]) {
      kept_.put(ravel(position, boundaries_), states);
      const std::scoped_lock lock(mutex_);
      ++column_of(position).done;
    }
    if (values.data != out.data) copy_strided(out, values, box.shape, dtype().itemsize());
  }

  int axis_;
  Carry carry_;
  Expression input_;
  /// The grid of the blocks that another follows.
  Coords boundaries_;
  mutable KeptStates kept_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::int64_t, Column> columns_;
};

/// Blocks that span the axis need no states kept, and deep ones need few.
Coords deepened(Coords block, const PlannedCall& call, int axis, std::int64_t budget) {
  constexpr std::int64_t kDeep = 16;
  block = clipped(block, call.shape);
  const std::int64_t affordable =
      std::max<std::int64_t>(std::min(budget / 32, 4 * kMiB) / byte_size(block, call.dtype), 1);
  const std::int64_t length = call.shape[axis];
  const bool spans = ceil_div(length, block[axis]) <= affordable;
  const std::int64_t times =
      spans ? affordable : std::min(affordable, ceil_div(kDeep, block[axis]));
  return with_extent(block, axis, std::min(block[axis] * times, length));
}

/// Ranks take whole columns, into an intermediate result. If each computed its share of a later
/// pass on demand, it would have to read all that lies before that share too.
PlannedPtr shared_by_columns(Plan& plan, const InputPtr& input, int axis) {
  const Coords& block = input->grid().block_shape;
  const Coords column = with_extent(block, axis, input->shape()[axis]);
  const TemporaryPtr result =
      plan.temporary(input->shape(), input->dtype(), block, "running results");
  auto pass =
      std::make_unique<Sweep>(input->shape(), Tiling{column, column, block}, std::vector<int>());
  pass->add(StoreSpec{formula_of(leaf(input)), {result}}, input->block_bytes());
  plan.add(std::move(pass));
  return leaf(result);
}

class Restarted final : public CarryAlgorithm {
 public:
  Restarted(std::shared_ptr<const CarryAlgorithm> inner, std::vector<std::int64_t> restarts)
      : CarryAlgorithm(inner->axis()), inner_(std::move(inner)), restarts_(std::move(restarts)) {}

  [[nodiscard]] Recipe recipe() const override {
    const Recipe inner = inner_->recipe();
    return {"restarted", packed(inner.name, inner.settings, restarts_)};
  }

  [[nodiscard]] Carry carry_for(DType dtype) const override {
    Carry carry = inner_->carry_for(dtype);
    carry.restarts = restarts_;
    return carry;
  }

 private:
  std::shared_ptr<const CarryAlgorithm> inner_;
  std::vector<std::int64_t> restarts_;
};

const Restorer kRestorer("restarted", [](StoredCall& stored) {
  const auto name = stored.settings.take<std::string_view>();
  const auto settings = stored.settings.take<ByteView>();
  const Recipe recipe{name, {settings.begin(), settings.end()}};
  const NodePtr inner = Restorer::restore({recipe, stored.shape, stored.dtype, stored.inputs});
  return carried(
      stored.inputs.at(0),
      std::dynamic_pointer_cast<const CarryAlgorithm>(std::get<AlgorithmPtr>(inner->kind())),
      stored.settings.take<std::vector<std::int64_t>>());
});

}  // namespace

Algorithm::Narrowed CarryAlgorithm::narrow(const Node& /*node*/, const Region& needed) const {
  Region region = needed;
  region[axis_] = {0, 1, needed[axis_].last() + 1};
  return {region, {region}};
}

PlannedPtr CarryAlgorithm::plan(const PlannedCall& call, Plan& plan) const {
  Coords block;
  Expression input = compile(plan, call.inputs.front(), &block);
  const InputPtr results =
      std::make_shared<CarriedInput>(plan, call, deepened(block, call, axis_, plan.budget()), axis_,
                                     carry_for(call.dtype), std::move(input));
  return plan.is_shared() && results->fills_in_order() ? shared_by_columns(plan, results, axis_)
                                                       : leaf(results);
}

NodePtr carried(const NodePtr& input, std::shared_ptr<const CarryAlgorithm> algorithm,
                const std::vector<std::int64_t>& restarts) {
  if (!restarts.empty()) algorithm = std::make_shared<Restarted>(std::move(algorithm), restarts);
  return make_node(input->shape(), input->dtype(), AlgorithmPtr(algorithm), {input});
}

}  // namespace chunkwise::internal
