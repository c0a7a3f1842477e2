#include "ops/sort/search.hpp"

#include <algorithm>

#include "graph/elementwise.hpp"
#include "ops/index/table.hpp"
#include "ops/sort/ordering.hpp"
#include "plan/algorithm.hpp"
#include "plan/sweep_planning.hpp"

namespace chunkwise::internal {

namespace {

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
  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const PlannedPtr& table = call.inputs.front();
    const std::int64_t most =
        std::max<std::int64_t>(plan.budget() / 8 / byte_size({}, table->dtype()), 1);
    const Apply add{call.dtype.is_bool() ? Op::Or : Op::Add};
    PlannedPtr total;
    for (std::int64_t first = 0; first < table->size(); first += most) {
      const PlannedPtr part =
          view(table, IndexMap::of_box({{first}, {std::min(most, table->size() - first)}}));
      const PlannedPtr answers = answers_from_table(plan, part, call.inputs.back(), call.dtype,
                                                    "a search of a sorted table", loop_for(*part));
      total = total ? make_planned(call.shape, call.dtype, add, {materialize(plan, total), answers})
                    : answers;
    }
    return total;
  }

 private:
  [[nodiscard]] TableLoop loop_for(const Planned& table) const {
    return
        [ordering = ordering_of(table.dtype()), length = table.size(), question = question_](
            const std::byte* sorted, const std::byte* values, std::int64_t count, std::byte* out) {
          if (question == Question::Contains) {
            ordering->contains({sorted, 1, length}, values, count, reinterpret_cast<bool*>(out));
          } else {
            ordering->count_less({sorted, 1, length}, values, count,
                                 question == Question::CountNotGreater,
                                 reinterpret_cast<std::int64_t*>(out));
          }
        };
  }

  Question question_;
};

const Restorer kRestorer("search", [](StoredCall& stored) {
  return search(stored.inputs.at(0), stored.inputs.at(1),
                static_cast<Question>(stored.settings.take<int>()));
});

}  // namespace

NodePtr search(const NodePtr& table, const NodePtr& values, Question question) {
  const DType dtype = question == Question::Contains ? bool_ : int64;
  if (table->size() == 0) return filled(values->shape(), Scalar::zero(dtype));
  return make_node(values->shape(), dtype, std::make_shared<Search>(question), {table, values});
}

}  // namespace chunkwise::internal
