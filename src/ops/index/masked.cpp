#include "ops/index/masked.hpp"

#include <algorithm>
#include <cstring>

#include "base/dtypes.hpp"
#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"

namespace chunkwise::internal {
namespace {

using MaskPtr = std::shared_ptr<const CountedMask>;

/// The position after the next `count` true flags from `position`.
std::int64_t skip_true(ByteView flags, std::int64_t position, std::int64_t count) {
  for (; count > 0; ++position) count -= static_cast<std::int64_t>(flags[position]);
  return position;
}

/// Copies the first `count` values whose flag is set. There is no branch, as masks are noisy.
template <class Size>
void keep_flagged(std::byte* to, const std::byte* values, const std::byte* flags,
                  std::int64_t count, Size size) {
  for (std::int64_t kept = 0; kept < count; values += size) {
    std::memcpy(to + kept * size, values, size);
    kept += static_cast<std::int64_t>(*flags++);
  }
}

class MaskedInput final : public ComputedInput {
 public:
  MaskedInput(const PlannedCall& call, MaskPtr mask, Expression values)
      : ComputedInput(call.shape, call.dtype, mask->flags->block_shape()),
        mask_(std::move(mask)),
        values_(std::move(values)) {}

  [[nodiscard]] std::span<const Expression> expressions() const override { return {&values_, 1}; }
  [[nodiscard]] std::string description() const override { return "a selection by a mask"; }

 private:
  void compute(Worker& worker, const Box& box, const Strided& out) const override {
    const std::vector<std::int64_t>& totals = mask_->totals;
    const std::int64_t extent = mask_->flags->block_shape()[0];
    for (std::int64_t done = 0; done < box.shape[0];) {
      const Worker::Frame frame(worker);
      const std::int64_t next = box.start[0] + done;
      const std::int64_t block = std::ranges::upper_bound(totals, next) - totals.begin();
      const std::int64_t count = std::min(box.shape[0] - done, totals[block] - next);
      const MutableBytes flags = worker.scratch().take(static_cast<std::size_t>(extent));
      worker.reader(*mask_->flags).read({block}, flags, worker.scratch());

      // Neighbouring results evaluate ranges that meet exactly, so that the cache's counts hold.
      const std::int64_t begin = skip_true(flags, 0, next - (block == 0 ? 0 : totals[block - 1]));
      const std::int64_t end = next + count == totals[block]
                                   ? std::min(extent, values_.shape()[0] - block * extent)
                                   : skip_true(flags, begin, count);
      const Box range{{block * extent + begin}, {end - begin}};
      const Strided values = worker.take(range.shape, dtype());
      values_.evaluate(worker, range, values);
      visit_size(dtype().itemsize(), [&](auto size) {
        keep_flagged(out.at({done}).data, values.data, &flags[begin], count, size);
      });
      done += count;
    }
  }

  MaskPtr mask_;
  Expression values_;
};

class Masked final : public Algorithm {
 public:
  explicit Masked(CountedMask mask) : mask_(std::make_shared<CountedMask>(std::move(mask))) {}

  [[nodiscard]] Recipe recipe() const override {
    return {"masked", packed(mask_->totals), mask_->flags};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    Expression values = compile_for_boxes(plan, call.inputs.front(), mask_->flags->block_shape());
    return leaf(std::make_shared<MaskedInput>(call, mask_, std::move(values)));
  }

 private:
  MaskPtr mask_;
};

const Restorer kRestorer("masked", [](StoredCall& stored) {
  return masked(stored.inputs.at(0),
                {stored.recipe.source, stored.settings.take<std::vector<std::int64_t>>()});
});

}  // namespace

NodePtr masked(const NodePtr& values, CountedMask mask) {
  const Coords shape{mask.totals.back()};
  return make_node(shape, values->dtype(), std::make_shared<Masked>(std::move(mask)), {values});
}

}  // namespace chunkwise::internal
