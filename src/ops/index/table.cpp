#include "ops/index/table.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "base/strided.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

/// The values of an expression with one axis. The workers that first need them share the work.
class HeldTable {
 public:
  const std::byte* get(Worker& worker, const Expression& table) {
    const std::int64_t length = table.shape()[0];
    const std::int64_t itemsize = byte_size({}, table.dtype());
    std::call_once(allocated_,
                   [&] { values_ = AlignedBuffer(static_cast<std::size_t>(length * itemsize)); });
    const std::int64_t step = std::max(ceil_div(length, std::ssize(parts_)), kShortestPart);
    // The second round waits for the parts that others have taken.
    for (const bool waits : {false, true}) {
      for (std::int64_t first = 0; first < length && !is_whole_; first += step) {
        Part& part = parts_[first / step];
        std::unique_lock lock(part.mutex, std::try_to_lock);
        if (!lock && waits) lock.lock();
        if (!lock || part.is_done) continue;
        table.evaluate(worker, {{first}, {std::min(step, length - first)}},
                       {values_.data() + first * itemsize, {itemsize}});
        part.is_done = true;
      }
    }
    if (!is_whole_) is_whole_ = true;
    return values_.data();
  }

 private:
  static constexpr std::int64_t kShortestPart = std::int64_t{1} << 18;

  struct Part {
    std::mutex mutex;
    bool is_done = false;
  };

  std::once_flag allocated_;
  AlignedBuffer values_;
  std::array<Part, 64> parts_;
  std::atomic<bool> is_whole_ = false;
};

}  // namespace

PlannedPtr answers_from_table(Plan& plan, const PlannedPtr& table, const PlannedPtr& values,
                              DType dtype, const std::string& name, const TableLoop& loop) {
  const Coords block = natural_box(plan, values);
  const Expression entries = compile(plan, table);
  const Expression questions = compile_for_boxes(plan, values, block);
  const auto held = std::make_shared<HeldTable>();
  const auto compute = [=](Worker& worker, const Box& box, const Strided& out) {
    const std::byte* all = held->get(worker, entries);
    const bool is_dense = out.strides == dense_strides(box.shape, dtype.itemsize());
    const Strided answers = is_dense ? out : worker.take(box.shape, dtype);
    loop(all, questions.evaluate(worker, box).data, product(box.shape), answers.data);
    if (!is_dense) copy_strided(out, answers, box.shape, dtype.itemsize());
  };
  const auto foresee = [=](const Box& box, const Foresight& tell) { tell(questions, box); };
  const std::int64_t bytes = byte_size(block, values->dtype()) + byte_size(block, dtype);
  return on_demand(values->shape(), dtype,
                   {name, block, {entries, questions}, bytes, compute, foresee});
}

}  // namespace chunkwise::internal
