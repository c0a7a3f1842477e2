#include "api/axes.hpp"
#include "api/state.hpp"
#include "chunkwise/config.hpp"
#include "chunkwise/reductions.hpp"
#include "ops/index/keys.hpp"
#include "ops/index/large_masks.hpp"
#include "ops/index/lookup.hpp"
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
  const std::vector<Array> ends = compute({min(make_array(indices)), max(make_array(indices))});
  for (const Array& end : ends) resolve_key({end.item<std::int64_t>()}, table.shape());
  const bool keeps_name = codes->ndim() == 1;
  return make_array(look_up(node_of(table), indices), keeps_name ? table.dims() : Dims(),
                    typed_attrs(table));
}

}  // namespace

Array Array::operator[](const Key& key) const {
  if (std::optional<Array> values = looked_up(*this, key)) return std::move(*values);
  Key evaluated = key;
  if (const auto mask = LargeMask::take_from(evaluated, state_->shape())) {
    return make_array(mask->select_from(state_->node()), ndim() == 1 ? dims() : Dims(),
                      state_->attrs());
  }
  return selected(*state_, resolve_key(evaluated, state_->shape()));
}

Array Array::oindex(const Key& key) const {
  return selected(*state_, resolve_outer_key(key, state_->shape()));
}

}  // namespace chunkwise
