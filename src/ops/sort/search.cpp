#include "ops/sort/search.hpp"

#include <algorithm>
#include <mutex>

#include "graph/elementwise.hpp"
#include "ops/sort/ordering.hpp"
#include "plan/recipe.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

/// Holds its table in plain memory from the first block on.
class SearchedInput final : public ComputedInput {
 public:
  SearchedInput(Plan& plan, const Node& node, const NodePtr& table, const NodePtr& values,
                Question question)
      : ComputedInput(node.shape(), node.dtype(), natural_box(plan, values)),
        question_(question),
        value_type_(table->dtype()),
        ordering_(ordering_of(value_type_)) {
    expressions_.push_back(plan.compile(table));
    expressions_.push_back(compile_for_boxes(plan, values, grid().block_shape));
  }

  [[nodiscard]] std::span<const Expression> expressions() const override { return expressions_; }
  [[nodiscard]] std::string description() const override { return "a search of a sorted table"; }

  [[nodiscard]] std::int64_t fill_bytes() const override {
    return ComputedInput::fill_bytes() + byte_size(grid().block_shape, value_type_) + block_bytes();
  }

  void foresee(const Box& box, const Foresight& tell) const override {
    tell(expressions_.back(), box);
  }

 private:
  Lanes table(Worker& worker) const {
    const Coords& shape = expressions_.front().shape();
    const std::scoped_lock lock(mutex_);
    if (table_.size() == 0) {
      AlignedBuffer values(static_cast<std::size_t>(byte_size(shape, value_type_)));
      expressions_.front().evaluate(worker, {{0}, shape},
                                    {values.data(), dense_strides(shape, value_type_.itemsize())});
      table_ = std::move(values);
    }
    return {table_.data(), 1, shape[0]};
  }

  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    const Worker::Frame frame(worker);
    const Lanes sorted = table(worker);
    const Strided values = worker.take(box.shape, value_type_);
    expressions_.back().evaluate(worker, box, values);
    const Strided answers = worker.take(box.shape, dtype());
    const std::int64_t count = product(box.shape);
    if (question_ == Question::Contains) {
      ordering_->contains(sorted, values.data, count, reinterpret_cast<bool*>(answers.data));
    } else {
      ordering_->count_less(sorted, values.data, count, question_ == Question::CountNotGreater,
                            reinterpret_cast<std::int64_t*>(answers.data));
    }
    copy_strided(out, answers, box.shape, dtype().itemsize());
  }

  Question question_;
  DType value_type_;
  std::shared_ptr<const Ordering> ordering_;
  std::vector<Expression> expressions_;
  mutable std::mutex mutex_;
  mutable AlignedBuffer table_;
};

class Search final : public Algorithm {
 public:
  explicit Search(Question question) : question_(question) {}

  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    return {needed, {whole_region(node.inputs().front()->shape()), needed}};
  }

  [[nodiscard]] Recipe recipe() const override {
    return {"search", packed(static_cast<int>(question_))};
  }

  /// The answers from the parts of a table add up, so one that does not fit takes several passes.
  [[nodiscard]] NodePtr plan(const Node& node, Plan& plan) const override {
    const NodePtr& table = node.inputs().front();
    const std::int64_t most =
        std::max<std::int64_t>(plan.budget() / 8 / byte_size({}, table->dtype()), 1);
    NodePtr total;
    for (std::int64_t first = 0; first < table->size(); first += most) {
      const Box part{{first}, {std::min(most, table->size() - first)}};
      const NodePtr answers = leaf(std::make_shared<SearchedInput>(
          plan, node, view(table, IndexMap::of_box(part)), node.inputs().back(), question_));
      total = total ? call("add", {leaf(plan.materialize(total)), answers}) : answers;
    }
    return total;
  }

 private:
  Question question_;
};

}  // namespace

NodePtr search(const NodePtr& table, const NodePtr& values, Question question) {
  const DType dtype = question == Question::Contains ? bool_ : int64;
  if (table->size() == 0) return filled(values->shape(), Scalar::zero(dtype));
  return make_node(values->shape(), dtype, std::make_shared<Search>(question), {table, values});
}

}  // namespace chunkwise::internal
