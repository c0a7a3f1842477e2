#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ops/sort/ordering.hpp"
#include "ops/sort/sort.hpp"
#include "plan/restaging.hpp"
#include "plan/shapes/lane.hpp"
#include "runtime/peers.hpp"

namespace chunkwise::internal {

namespace {

// Runs are stored in short pieces, and the first key of each piece, its fence, is stored apart too.
// Sorting the fences tells which pieces can hold any given stretch of the merged run. So each cell
// of the result is made by sorting those pieces alone, on any worker or rank and in any order.

/// What all the passes of one sort agree on.
struct Scheme {
  Scheme(const PlannedCall& call, const SortRule& rule, std::int64_t run_length)
      : shape(call.shape),
        axis(rule.axis),
        key_type(call.inputs.front()->dtype()),
        carries(rule.gives != SortRule::Gives::Keys),
        ordering(ordering_of(key_type, rule.descending)),
        cell(run_length),
        piece(std::min<std::int64_t>(cell / 16, 4096)),
        ways(cell / piece / 4) {}

  [[nodiscard]] std::int64_t length() const { return shape[axis]; }
  [[nodiscard]] Coords along(std::int64_t extent) const {
    return with_extent(Coords(shape.size(), 1), axis, extent);
  }
  /// `count` elements from `first` on, in the lane of `position`.
  [[nodiscard]] Box stretch(const Coords& position, std::int64_t first, std::int64_t count) const {
    return {with_extent(position, axis, first), along(count)};
  }

  Coords shape;
  int axis;
  DType key_type;
  /// Whether an int64 travels with each key.
  bool carries;
  std::shared_ptr<const Ordering> ordering;
  /// How many elements a task writes.
  std::int64_t cell;
  std::int64_t piece;
  /// How many runs merge into one. A task reads up to two pieces of each beyond its cell.
  std::int64_t ways;
};

/// Lanes that are sorted in runs of `length`. What no later pass needs is null.
struct Runs {
  std::int64_t length;
  TemporaryPtr keys{};
  TemporaryPtr carried{};
  TemporaryPtr fences{};
};

Runs plan_runs(Plan& plan, const Scheme& scheme, std::int64_t length) {
  constexpr std::int64_t kResultBlock = std::int64_t{1} << 15;
  const bool is_last = length >= scheme.length();
  const Coords block = scheme.along(is_last ? std::min(scheme.cell, kResultBlock) : scheme.piece);
  Runs runs{length};
  if (!is_last || !scheme.carries) {
    runs.keys = plan.temporary(scheme.shape, scheme.key_type, block, "sorted values");
  }
  if (scheme.carries) runs.carried = plan.temporary(scheme.shape, int64, block, "sorted positions");
  if (!is_last) {
    runs.fences = plan.temporary(
        with_extent(scheme.shape, scheme.axis, ceil_div(scheme.length(), scheme.piece)),
        scheme.key_type, scheme.along(scheme.cell / scheme.piece), "first values of pieces");
  }
  return runs;
}

/// A pass that writes runs, with one task for each cell.
class RunWriting : public Pass {
 public:
  RunWriting(Scheme scheme, Runs output)
      : scheme_(std::move(scheme)),
        output_(std::move(output)),
        cells_(grid_shape(scheme_.shape, scheme_.along(scheme_.cell))) {}

  void run(const Evaluation& evaluation) override {
    for (const TemporaryPtr& result : results()) result->open(evaluation, {});
    run_own_share(evaluation, workload(), [&](Worker& worker, std::int64_t task) {
      const Box box = cell(task);
      sort_and_write(worker, box, gather(worker, box));
    });
    for (const TemporaryPtr& result : results()) result->close();
  }

  [[nodiscard]] Workload workload() const override {
    return {
        .tasks = product(cells_),
        .worker_bytes = scheme_.cell * merge_bytes_per_element(scheme_.key_type, scheme_.carries),
        .bytes = byte_size(scheme_.shape, scheme_.key_type)};
  }

 protected:
  /// Elements that hold a cell's, which once they are sorted come after `skip` others.
  struct Candidates {
    std::byte* keys;
    std::byte* carried;
    std::int64_t count;
    std::int64_t skip = 0;
  };

  virtual Candidates gather(Worker& worker, const Box& cell) const = 0;

  [[nodiscard]] const Scheme& scheme() const { return scheme_; }
  [[nodiscard]] const Runs& output() const { return output_; }
  [[nodiscard]] std::string destination() const { return results().front()->description(); }
  [[nodiscard]] Box cell(std::int64_t task) const {
    return cell_box(unravel(task, cells_), scheme_.along(scheme_.cell), scheme_.shape);
  }

  Candidates take_candidates(Worker& worker, std::int64_t count) const {
    return {worker.take({count}, scheme_.key_type).data,
            scheme_.carries ? worker.take({count}, int64).data : nullptr, count};
  }

  /// Evaluates a stretch of one lane into `array`, from the element `first` on.
  static void read(Worker& worker, const Expression& input, const Box& box, std::byte* array,
                   std::int64_t first = 0) {
    const std::size_t itemsize = input.dtype().itemsize();
    input.evaluate(worker, box, {array + first * itemsize, dense_strides(box.shape, itemsize)});
  }

 private:
  [[nodiscard]] std::vector<TemporaryPtr> results() const {
    std::vector all{output_.keys, output_.carried, output_.fences};
    std::erase(all, nullptr);
    return all;
  }

  void sort_and_write(Worker& worker, const Box& box, const Candidates& given) const {
    const std::size_t itemsize = scheme_.key_type.itemsize();
    const std::int64_t count = box.shape[scheme_.axis];
    const Lanes lane{given.keys, 1, given.count};
    std::byte* keys = worker.take({given.count}, scheme_.key_type).data;
    if (scheme_.carries) {
      const auto order = worker.scratch().take_array<std::int64_t>(given.count);
      scheme_.ordering->argsort(lane, order.data(), worker.scratch());
      const auto wanted = order.subspan(given.skip, count);
      if (output_.keys) permute(given.keys, itemsize, wanted, keys);
      std::byte* carried = worker.take({count}, int64).data;
      permute(given.carried, int64.itemsize(), wanted, carried);
      write(worker, *output_.carried, box, carried, 1);
    } else {
      scheme_.ordering->sort(lane, keys, worker.scratch());
      keys += given.skip * itemsize;
    }
    if (output_.keys) write(worker, *output_.keys, box, keys, 1);
    if (!output_.fences) return;
    const Box fences = scheme_.stretch(box.start, box.start[scheme_.axis] / scheme_.piece,
                                       ceil_div(count, scheme_.piece));
    write(worker, *output_.fences, fences, keys, scheme_.piece);
  }

  /// Writes every `step`th of `values` to `box`, block by block.
  void write(Worker& worker, Temporary& result, const Box& box, std::byte* values,
             std::int64_t step) const {
    const int axis = scheme_.axis;
    const std::size_t itemsize = result.dtype().itemsize();
    const std::int64_t block = result.grid().block_shape[axis];
    const Strided from{values,
                       Coords(box.shape.size(), step * static_cast<std::int64_t>(itemsize))};
    for (std::int64_t done = 0; done < box.shape[axis]; done += block) {
      const Worker::Frame frame(worker);
      worker.poll();
      const Box part = scheme_.stretch(box.start, box.start[axis] + done,
                                       std::min(block, box.shape[axis] - done));
      result.write(worker, part, {values + done * from.strides[axis], from.strides});
    }
  }

  Scheme scheme_;
  Runs output_;
  Coords cells_;
};

class FirstRuns final : public RunWriting {
 public:
  FirstRuns(Plan& plan, const PlannedCall& call, const Scheme& given, const Runs& runs)
      : RunWriting(given, runs),
        inputs_(compile_each(plan, call.inputs, given.along(given.cell))) {}

  [[nodiscard]] std::string title() const override {
    return fmt::format("sort runs of {} into {}", scheme().cell, destination());
  }

  [[nodiscard]] Workload workload() const override {
    Workload workload = RunWriting::workload();
    for (const Expression& input : inputs_) workload.expressions.push_back(&input);
    workload.foresee = [this](std::int64_t task, std::int64_t, const Foresight& tell) {
      for (const Expression& input : inputs_) tell(input, cell(task));
    };
    return workload;
  }

 private:
  Candidates gather(Worker& worker, const Box& box) const override {
    const Candidates all = take_candidates(worker, box.shape[scheme().axis]);
    read(worker, inputs_.front(), box, all.keys);
    if (inputs_.size() > 1) {
      read(worker, inputs_.back(), box, all.carried);
    } else if (scheme().carries) {
      auto* positions = reinterpret_cast<std::int64_t*>(all.carried);
      std::iota(positions, positions + all.count, box.start[scheme().axis]);
    }
    return all;
  }

  std::vector<Expression> inputs_;
};

class Merging final : public RunWriting {
 public:
  Merging(const Scheme& given, const Runs& from, const Runs& to)
      : RunWriting(given, to),
        run_length_(from.length),
        keys_(formula_of(leaf(from.keys)), 0),
        fences_(formula_of(leaf(from.fences)), 0),
        lanes_(with_extent(given.shape, given.axis, 1)),
        pieces_(fences_.shape()[given.axis]) {
    if (from.carried) carried_.emplace(formula_of(leaf(from.carried)), 0);
  }

  [[nodiscard]] std::string title() const override {
    return fmt::format("merge up to {} runs at a time into {}", scheme().ways, destination());
  }

  [[nodiscard]] Workload workload() const override {
    Workload workload = RunWriting::workload();
    workload.expressions = {&keys_};
    if (carried_) workload.expressions.push_back(&*carried_);
    workload.shared_bytes = byte_size(fences_.shape(), int64);
    return workload;
  }

  void run(const Evaluation& evaluation) override {
    rank_fences(evaluation);
    RunWriting::run(evaluation);
  }

 private:
  [[nodiscard]] std::int64_t first_rank_of(const Coords& position) const {
    return ravel(with_extent(position, scheme().axis, 0), lanes_) * pieces_;
  }

  void rank_fences(const Evaluation& evaluation) {
    const Scheme& s = scheme();
    const Coords group = s.along(std::min(output().length / s.piece, pieces_));
    const Coords groups = grid_shape(fences_.shape(), group);
    ranks_.resize(product(fences_.shape()));
    const Workload ranking{
        .tasks = product(groups),
        .expressions = {&fences_},
        .worker_bytes = product(group) * merge_bytes_per_element(s.key_type, true) / 2,
        .shared_bytes = workload().shared_bytes};
    run_tasks(evaluation, ranking, [&](Worker& worker, std::int64_t task) {
      const Box box = cell_box(unravel(task, groups), group, fences_.shape());
      const std::int64_t count = box.shape[s.axis];
      const auto order = worker.scratch().take_array<std::int64_t>(count);
      s.ordering->argsort({evaluate_lanes(worker, fences_, box, s.axis).data, 1, count},
                          order.data(), worker.scratch());
      std::int64_t* ranks = &ranks_[first_rank_of(box.start) + box.start[s.axis]];
      for (std::int64_t rank = 0; rank < count; ++rank) ranks[order[rank]] = rank;
    });
  }

  /// Before the fence of rank `n` lie at most `n` pieces of elements, and at least `n - ways`.
  Candidates gather(Worker& worker, const Box& box) const override {
    const Scheme& s = scheme();
    const std::int64_t offset = box.start[s.axis] % output().length;
    const std::int64_t begin = box.start[s.axis] - offset;
    const std::int64_t end = std::min(begin + output().length, s.length());
    const std::int64_t low = offset / s.piece;
    const std::int64_t high = ceil_div(offset + box.shape[s.axis], s.piece) + s.ways;
    Candidates found = take_candidates(worker, (high - low + s.ways) * s.piece);
    found.count = 0;
    found.skip = offset;
    for (std::int64_t start = begin; start < end; start += run_length_) {
      const std::int64_t length = std::min(run_length_, end - start);
      const std::span ranks(&ranks_[first_rank_of(box.start) + start / s.piece],
                            ceil_div(length, s.piece));
      const auto up_to = [&](std::int64_t rank) {
        return (std::ranges::lower_bound(ranks, rank) - ranks.begin()) * s.piece;
      };
      const std::int64_t first = std::max<std::int64_t>(up_to(low) - s.piece, 0);
      const std::int64_t count = std::min(up_to(high), length) - first;
      found.skip -= first;
      if (count == 0) continue;
      const Box part = s.stretch(box.start, start + first, count);
      read(worker, keys_, part, found.keys, found.count);
      if (carried_) read(worker, *carried_, part, found.carried, found.count);
      found.count += count;
    }
    return found;
  }

  std::int64_t run_length_;
  Expression keys_;
  std::optional<Expression> carried_;
  Expression fences_;
  Coords lanes_;
  std::int64_t pieces_;
  /// Lane by lane, the place of each fence among those of the runs that its own merges with.
  std::vector<std::int64_t> ranks_;
};

}  // namespace

std::int64_t merge_bytes_per_element(DType keys, bool carries) {
  const std::int64_t copies = byte_size({2}, keys) + (carries ? byte_size({3}, int64) : 0);
  // A task reads up to half as many elements again as it writes.
  return (copies + sorting_scratch(keys, carries)) * 3 / 2;
}

TemporaryPtr plan_merge_sort(Plan& plan, const PlannedCall& call, const SortRule& rule,
                             std::int64_t run_length) {
  const Scheme scheme(call, rule, run_length);
  Runs runs = plan_runs(plan, scheme, run_length);
  plan.add(std::make_unique<FirstRuns>(plan, call, scheme, runs));
  while (runs.length < scheme.length()) {
    Runs merged = plan_runs(plan, scheme, checked_multiply(runs.length, scheme.ways));
    plan.add(std::make_unique<Merging>(scheme, runs, merged));
    runs = std::move(merged);
  }
  return scheme.carries ? runs.carried : runs.keys;
}

}  // namespace chunkwise::internal
