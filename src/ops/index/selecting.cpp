#include <cstring>

#include "api/axes.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "chunkwise/config.hpp"
#include "ops/index/keys.hpp"
#include "ops/index/masked.hpp"
#include "ops/index/table.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

Array selected(const ArrayState& state, const Selection& selection) {
  Dims dims = pick_dims(state.dims(), selection.origins);
  if (selection.is_view) return state.view(selection.map, std::move(dims));
  NodePtr values = reshaped(view(state.node(), selection.map), selection.shape);
  // Wrapped memory is live, but one element of it is a number, as `a[0], a[1] = a[1], a[0]` needs.
  const Contents& contents = state.contents();
  if (values->rank() == 0 && !contents.is_expression() && !contents.blocks()) {
    values = constant(make_array(values).item());
  }
  return make_array(std::move(values), std::move(dims), state.attrs());
}

template <class Size>
void pick_entries(const std::byte* table, std::int64_t length,
                  std::span<const std::int64_t> indices, Size size, std::byte* out) {
  for (const std::int64_t index : indices) {
    // A call for each index would take longer than the look-up.
    const bool is_plain = static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(length);
    std::memcpy(out, table + (is_plain ? index : checked_index(index, length, 0)) * size, size);
    out += size;
  }
}

/// `table[indices]`, for a table with one axis that may be held in plain memory. Unlike a view, it
/// holds no list of the indices, which are int64 and may count from the end.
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
      const std::span all(reinterpret_cast<const std::int64_t*>(indices), count);
      visit_size(itemsize, [&](auto size) { pick_entries(table, length, all, size, out); });
    };
    return answers_from_table(plan, call.inputs.front(), call.inputs.back(), call.dtype,
                              "a table look-up", loop);
  }
};

NodePtr look_up(const NodePtr& table, const NodePtr& indices) {
  return make_node(indices->shape(), table->dtype(), std::make_shared<LookUp>(), {table, indices});
}

const Restorer kRestorer("lookup", [](StoredCall& stored) {
  return look_up(stored.inputs.at(0), stored.inputs.at(1));
});

/// `table[codes]` with many codes, which are kept compressed and not as a list. Empty for any other
/// key, and if the table is too large to hold or is mostly not needed.
std::optional<Array> looked_up(const Array& table, const Key& key) {
  constexpr std::int64_t kManyIndices = std::int64_t{1} << 16;
  const Array* codes = key.size() == 1 ? std::get_if<Array>(&key.front().value()) : nullptr;
  if (codes == nullptr || !codes->dtype().is_integer() || table.ndim() != 1 ||
      codes->size() < std::max(kManyIndices, table.size() / 16) ||
      table.nbytes() > config().memory / 4) {
    return {};
  }
  const NodePtr indices = cast(node_of(codes->compute()), int64);
  const std::size_t bits = 8 * codes->dtype().itemsize();
  const bool has_every_code = bits <= 16 && table.size() >= std::int64_t{1} << bits;
  if (!has_every_code) check_indices(make_array(indices), table.size(), 0);
  const bool keeps_name = codes->ndim() == 1;
  return make_array(look_up(node_of(table), indices), keeps_name ? table.dims() : Dims(),
                    typed_attrs(table));
}

/// `array[key]`. A large mask in `key` is replaced by its values.
Array part_of(const Array& array, Key& key) {
  if (std::optional<Array> values = looked_up(array, key)) return std::move(*values);
  const ArrayState& state = ArrayState::of(array);
  if (const auto mask = large_mask(key, state.shape())) {
    return make_array(masked(reshaped(state.node(), {array.size()}), *mask),
                      array.ndim() == 1 ? array.dims() : Dims(), state.attrs());
  }
  return selected(state, resolve_key(key, state.shape()));
}

}  // namespace

Array Array::operator[](const Key& key) const& {
  Key evaluated = key;
  const Array part = part_of(*this, evaluated);
  return ArrayState::subscripted(part, *this, std::move(evaluated), /*is_outer=*/false);
}

Array Array::operator[](const Key& key) && {
  return ArrayState::is_unseen(*this) ? ArrayState::unseen((*this)[key]) : (*this)[key];
}

Array Array::oindex(const Key& key) const {
  const Array part = selected(state(), resolve_outer_key(key, state().shape()));
  return ArrayState::subscripted(part, *this, key, /*is_outer=*/true);
}

}  // namespace chunkwise
