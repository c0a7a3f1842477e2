#include "ops/index/table.hpp"

#include <mutex>

#include "base/strided.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

/// The values of an expression with one axis, evaluated by the first worker that needs them.
struct HeldTable {
  const std::byte* get(Worker& worker, const Expression& table) {
    const std::scoped_lock lock(mutex);
    if (values.size() == 0) {
      AlignedBuffer all(static_cast<std::size_t>(byte_size(table.shape(), table.dtype())));
      table.evaluate(worker, {{0}, table.shape()}, {all.data(), {byte_size({}, table.dtype())}});
      values = std::move(all);
    }
    return values.data();
  }

  std::mutex mutex;
  AlignedBuffer values;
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
    const Strided answers = worker.take(box.shape, dtype);
    loop(all, questions.evaluate(worker, box).data, product(box.shape), answers.data);
    copy_strided(out, answers, box.shape, dtype.itemsize());
  };
  const auto foresee = [=](const Box& box, const Foresight& tell) { tell(questions, box); };
  const std::int64_t bytes = byte_size(block, values->dtype()) + byte_size(block, dtype);
  return on_demand(values->shape(), dtype,
                   {name, block, {entries, questions}, bytes, compute, foresee});
}

}  // namespace chunkwise::internal
