#include "ops/index/table.hpp"

#include <array>
#include <mutex>

#include "base/strided.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

class TableInput final : public ComputedInput {
 public:
  TableInput(Plan& plan, const PlannedPtr& table, const PlannedPtr& values, DType dtype,
             std::string name, TableLoop loop)
      : ComputedInput(values->shape(), dtype, natural_box(plan, values)),
        expressions_{compile(plan, table), compile_for_boxes(plan, values, grid().block_shape)},
        table_type_(table->dtype()),
        value_type_(values->dtype()),
        name_(std::move(name)),
        loop_(std::move(loop)) {}

  [[nodiscard]] std::span<const Expression> expressions() const override { return expressions_; }
  [[nodiscard]] std::string description() const override { return name_; }

  [[nodiscard]] std::int64_t fill_bytes() const override {
    return ComputedInput::fill_bytes() + byte_size(grid().block_shape, value_type_) + block_bytes();
  }

  void foresee(const Box& box, const Foresight& tell) const override {
    tell(expressions_.back(), box);
  }

 private:
  const std::byte* table(Worker& worker) const {
    const std::scoped_lock lock(mutex_);
    if (table_.size() == 0) {
      const Coords& shape = expressions_.front().shape();
      AlignedBuffer values(static_cast<std::size_t>(byte_size(shape, table_type_)));
      expressions_.front().evaluate(worker, {{0}, shape},
                                    {values.data(), dense_strides(shape, table_type_.itemsize())});
      table_ = std::move(values);
    }
    return table_.data();
  }

  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    const std::byte* held = table(worker);
    const Strided values = worker.take(box.shape, value_type_);
    expressions_.back().evaluate(worker, box, values);
    const Strided answers = worker.take(box.shape, dtype());
    loop_(held, values.data, product(box.shape), answers.data);
    copy_strided(out, answers, box.shape, dtype().itemsize());
  }

  std::array<Expression, 2> expressions_;
  DType table_type_;
  DType value_type_;
  std::string name_;
  TableLoop loop_;
  mutable std::mutex mutex_;
  mutable AlignedBuffer table_;
};

}  // namespace

PlannedPtr answers_from_table(Plan& plan, const PlannedPtr& table, const PlannedPtr& values,
                              DType dtype, std::string name, TableLoop loop) {
  return leaf(
      std::make_shared<TableInput>(plan, table, values, dtype, std::move(name), std::move(loop)));
}

}  // namespace chunkwise::internal
