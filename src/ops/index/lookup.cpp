#include "ops/index/lookup.hpp"

#include <cstring>

#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "ops/index/table.hpp"
#include "plan/algorithm.hpp"

namespace chunkwise::internal {

namespace {

class LookUp final : public Algorithm {
 public:
  [[nodiscard]] Narrowed narrow(const Node& node, const Region& needed) const override {
    return {needed, {whole_region(node.inputs().front()->shape()), needed}};
  }

  [[nodiscard]] Recipe recipe() const override { return {"lookup"}; }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const auto loop = [length = call.inputs.front()->size(), itemsize = call.dtype.itemsize()](
                          const std::byte* table, const std::byte* indices, std::int64_t count,
                          std::byte* out) {
      visit_size(itemsize, [=](auto size) {
        std::byte* to = out;
        for (const std::int64_t index :
             std::span(reinterpret_cast<const std::int64_t*>(indices), count)) {
          if (index < -length || index >= length) {
            fail<IndexError>("index {} is out of bounds for axis 0 with size {}", index, length);
          }
          std::memcpy(to, table + (index < 0 ? index + length : index) * size, size);
          to += size;
        }
      });
    };
    return answers_from_table(plan, call.inputs.front(), call.inputs.back(), call.dtype,
                              "a table look-up", loop);
  }
};

const Restorer kRestorer("lookup", [](StoredCall& stored) {
  return look_up(stored.inputs.at(0), stored.inputs.at(1));
});

}  // namespace

NodePtr look_up(const NodePtr& table, const NodePtr& indices) {
  return make_node(indices->shape(), table->dtype(), std::make_shared<LookUp>(), {table, indices});
}

}  // namespace chunkwise::internal
