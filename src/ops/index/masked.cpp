#include "ops/index/masked.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "codec/little_endian.hpp"
#include "ops/index/flagged.hpp"
#include "plan/algorithm.hpp"
#include "plan/restaging.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise::internal {
namespace {

std::int64_t count_true(const std::byte* flags, std::int64_t count) {
  // The product has the sum of a word's eight flags in its highest byte.
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  std::int64_t sum = 0;
  for (; count >= 8; count -= 8, flags += 8) {
    sum += static_cast<std::int64_t>(load_little<std::uint64_t>(flags) * kOnes >> 56U);
  }
  for (; count > 0; --count) sum += static_cast<std::int64_t>(*flags++);
  return sum;
}

/// The position after the next `count` true flags from `position`.
std::int64_t skip_true(ByteView flags, std::int64_t position, std::int64_t count) {
  // It cannot be nearer than `count`.
  for (std::int64_t step = count; step > 0; step = count) {
    count -= count_true(&flags[position], step);
    position += step;
  }
  return position;
}

/// Writes the elements of the selection that lie in `box` to `out`.
void select_masked(Worker& worker, const CountedMask& mask, const Expression& values,
                   const Box& box, const Strided& out) {
  const std::vector<std::int64_t>& totals = mask.totals;
  const std::int64_t extent = mask.flags->block_shape()[0];
  for (std::int64_t done = 0; done < box.shape[0];) {
    const Worker::Frame frame(worker);
    const std::int64_t next = box.start[0] + done;
    const std::int64_t block = std::ranges::upper_bound(totals, next) - totals.begin();
    const std::int64_t count = std::min(box.shape[0] - done, totals[block] - next);
    const MutableBytes flags = worker.scratch().take(static_cast<std::size_t>(extent));
    worker.reader(*mask.flags).read({block}, flags, worker.scratch());

    // Neighbouring results evaluate ranges that meet exactly, so that the cache's counts hold.
    const std::int64_t begin = skip_true(flags, 0, next - (block == 0 ? 0 : totals[block - 1]));
    const std::int64_t end = next + count == totals[block]
                                 ? std::min(extent, values.shape()[0] - block * extent)
                                 : skip_true(flags, begin, count);
    const Box range{{block * extent + begin}, {end - begin}};
    const std::byte* all = values.evaluate(worker, range).data;
    keep_flagged(out.at({done}).data, all, &flags[begin], count, values.dtype().itemsize());
    done += count;
  }
}

/// Writes the values for `box`, which is one block of the mask, to `out`.
void spread_block(Worker& worker, const CountedMask& mask, const Expression& values, const Box& box,
                  const Strided& out) {
  const std::int64_t extent = mask.flags->block_shape()[0];
  const std::int64_t block = box.start[0] / extent;
  const std::int64_t first = block == 0 ? 0 : mask.totals[block - 1];
  const std::int64_t count = mask.totals[block] - first;
  if (count == 0) return fill_strided(out, box.shape, Scalar::zero(values.dtype()));
  const MutableBytes flags = worker.scratch().take(static_cast<std::size_t>(extent));
  worker.reader(*mask.flags).read({block}, flags, worker.scratch());
  const std::byte* given = values.evaluate(worker, {{first}, {count}}).data;
  visit_size(values.dtype().itemsize(), [&](auto size) {
    for (std::int64_t i = 0, taken = 0; i < box.shape[0]; ++i) {
      std::memcpy(out.data + i * size, given + std::min(taken, count - 1) * size, size);
      taken += static_cast<std::int64_t>(flags[i]);
    }
  });
}

/// Moves values between the places of a mask and the list of those where it is true.
class Masked final : public Algorithm {
 public:
  struct Direction {
    std::string_view recipe;
    /// For `explain`.
    const char* name;
    decltype(select_masked)* compute;
  };

  Masked(const Direction& direction, CountedMask mask)
      : direction_(direction), mask_(std::make_shared<CountedMask>(std::move(mask))) {}

  [[nodiscard]] Recipe recipe() const override {
    return {direction_.recipe, packed(mask_->totals), mask_->flags};
  }

  [[nodiscard]] PlannedPtr plan(const PlannedCall& call, Plan& plan) const override {
    const Coords& block = mask_->flags->block_shape();
    const Expression values = compile_for_boxes(plan, call.inputs.front(), block);
    const auto compute = [move = direction_.compute, mask = mask_, values](
                             Worker& worker, const Box& box, const Strided& out) {
      move(worker, *mask, values, box, out);
    };
    const std::int64_t bytes = byte_size(block, call.dtype) + block[0];
    return on_demand(call.shape, call.dtype, {direction_.name, block, {values}, bytes, compute});
  }

 private:
  Direction direction_;
  std::shared_ptr<const CountedMask> mask_;
};

constexpr Masked::Direction kSelecting{"masked", "a selection by a mask", select_masked};
/// Only assignments spread values, and they evaluate them at once, so nothing restores this.
constexpr Masked::Direction kSpreading{"spread", "values spread over a mask", spread_block};

const Restorer kRestorer("masked", [](StoredCall& stored) {
  return masked(stored.inputs.at(0),
                {stored.recipe.source, stored.settings.take<std::vector<std::int64_t>>()});
});

}  // namespace

std::optional<CountedMask> large_mask(Key& key, const Coords& shape) {
  constexpr std::int64_t kManyPoints = std::int64_t{1} << 18;
  constexpr std::int64_t kBlock = std::int64_t{1} << 15;
  const Array* array = key.size() == 1 ? std::get_if<Array>(&key.front().value()) : nullptr;
  if (array == nullptr || !array->dtype().is_bool() || Coords(array->shape()) != shape ||
      product(shape) <= kManyPoints) {
    return {};
  }
  const NodePtr flat = reshaped(node_of(*array), {product(shape)});
  const auto kept =
      compressed_target(flat, Scalar(false).cast(bool_), {.block_shape = Shape{kBlock}});
  evaluate({{flat, kept}});
  const NodePtr flags = load(kept->result());
  key = {make_array(reshaped(flags, shape))};

  std::vector<std::int64_t> totals(ceil_div(flat->size(), kBlock));
  const auto count = [&](const Box& box, const std::byte* values) {
    totals[box.start[0] / kBlock] = count_true(values, box.shape[0]);
  };
  evaluate({{flags, visiting_target(bool_, {{kBlock}, {kBlock}}, count)}});
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  if (totals.back() <= kManyPoints) return {};
  return CountedMask{kept->result(), std::move(totals)};
}

NodePtr masked(const NodePtr& values, CountedMask mask) {
  const Coords shape{mask.totals.back()};
  return make_node(shape, values->dtype(), std::make_shared<Masked>(kSelecting, std::move(mask)),
                   {values});
}

NodePtr spread(const NodePtr& values, CountedMask mask) {
  const Coords shape = mask.flags->shape();
  return make_node(shape, values->dtype(), std::make_shared<Masked>(kSpreading, std::move(mask)),
                   {values});
}

}  // namespace chunkwise::internal
