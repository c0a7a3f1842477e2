#include "ops/index/lookup.hpp"

#include <cstring>
#include <mutex>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "plan/recipe.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {

namespace {

class LookedUpInput final : public ComputedInput {
 public:
  LookedUpInput(const Node& node, const Coords& block_shape, Expression table, Expression indices)
      : ComputedInput(node.shape(), node.dtype(), block_shape) {
    expressions_.push_back(std::move(table));
    expressions_.push_back(std::move(indices));
  }

  [[nodiscard]] std::span<const Expression> expressions() const override { return expressions_; }
  [[nodiscard]] std::string description() const override { return "a table look-up"; }

 private:
  const std::byte* table(Worker& worker) const {
    const std::scoped_lock lock(mutex_);
    if (table_.size() == 0) {
      const Coords& shape = expressions_.front().shape();
      AlignedBuffer values(static_cast<std::size_t>(byte_size(shape, dtype())));
      expressions_.front().evaluate(worker, {{0}, shape},
                                    {values.data(), dense_strides(shape, dtype().itemsize())});
      table_ = std::move(values);
    }
    return table_.data();
  }

  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    const Worker::Frame frame(worker);
    const std::byte* from = table(worker);
    const std::int64_t length = expressions_.front().shape()[0];
    const Strided indices = worker.take(box.shape, int64);
    expressions_.back().evaluate(worker, box, indices);
    const Strided values = worker.take(box.shape, dtype());
    const std::span all(reinterpret_cast<const std::int64_t*>(indices.data), product(box.shape));
    visit_size(dtype().itemsize(), [&](auto size) {
      std::byte* to = values.data;
      for (const std::int64_t index : all) {
        if (index < -length || index >= length) {
          fail<IndexError>("index {} is out of bounds for axis 0 with size {}", index, length);
        }
        std::memcpy(to, from + (index < 0 ? index + length : index) * size, size);
        to += size;
      }
    });
    copy_strided(out, values, box.shape, dtype().itemsize());
  }

  std::vector<Expression> expressions_;
  mutable std::mutex mutex_;
  mutable AlignedBuffer table_;
};

class LookUp final : public Algorithm {
 public:
  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    return {needed, {whole_region(node.inputs().front()->shape()), needed}};
  }

  [[nodiscard]] Recipe recipe() const override { return {"lookup"}; }

  [[nodiscard]] NodePtr plan(const Node& node, Plan& plan) const override {
    Coords block_shape;
    Expression indices = plan.compile(node.inputs().back(), &block_shape);
    return leaf(std::make_shared<LookedUpInput>(
        node, block_shape, plan.compile(node.inputs().front()), std::move(indices)));
  }
};

}  // namespace

NodePtr look_up(const NodePtr& table, const NodePtr& indices) {
  return make_node(indices->shape(), table->dtype(), std::make_shared<LookUp>(), {table, indices});
}

}  // namespace chunkwise::internal
