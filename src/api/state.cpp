#include "api/state.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/axes.hpp"
#include "base/fail.hpp"
#include "codec/json.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/pixels.hpp"
#include "plan/structure/reshape.hpp"

namespace chunkwise::internal {

namespace {

/// Every other pixel lies twice as far from the next. Pixels at uneven steps have no one size.
Attrs with_stepped_pixels(const Attrs& attrs, const ArrayState& source, const IndexMap& map) {
  if (attrs.json.find(kPixelSize) == std::string::npos) return attrs;
  Json all = parse_json(attrs.json);
  const Dims dims = source.dims();
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const auto& [place, indices] = map.axes[axis];
    const Json& size = member_of(member_of(all, kPixelSize), dims[axis]);
    if (place == AxisMap::kFixed || indices.size() < 2 || !size.is_number()) continue;
    if (!indices.is_one_run()) {
      all[kPixelSize].erase(dims[axis]);
    } else if (const std::int64_t step = std::abs(indices.runs().front().step); step != 1) {
      all[kPixelSize][dims[axis]] = size.get<double>() * static_cast<double>(step);
    }
  }
  return attrs.replaced_by({dump_json(all)});
}

}  // namespace

Array ArrayState::whole(std::shared_ptr<Contents> contents, Dims dims, Attrs attrs) {
  auto state = std::make_shared<ArrayState>();
  state->contents_ = std::move(contents);
  state->dims_ = std::move(dims);
  state->attrs_ = std::move(attrs);
  return Array(std::move(state));
}

Array ArrayState::subscripted(const Array& part, const Array& array, Key key, bool is_outer) {
  if (of(part).is_view()) return part;
  return {part.state_, {array.state_, std::move(key), is_outer}};
}

bool ArrayState::is_unseen(const Array& temporary) {
  if (temporary.subscript_ && temporary.subscript_->whole.expired()) return true;
  const std::shared_ptr<Contents>& contents = of(temporary).contents_;
  return contents->is_in_own_memory() && contents.use_count() == 1 &&
         temporary.state_.use_count() == 1;
}

Array ArrayState::unseen(const Array& part) { return {part.state_, Subscript{}}; }

Array ArrayState::view(const ViewStep& step, Dims dims, bool read_only) const {
  const auto* map = std::get_if<IndexMap>(&step);
  const auto* derivation = std::get_if<Derivation>(&step);
  if (map != nullptr) check_shape(map->shape, contents_->node()->dtype());
  if (derivation != nullptr) check_shape(derivation->shape, contents_->node()->dtype());
  Array result = whole(contents_, std::move(dims),
                       map != nullptr ? with_stepped_pixels(attrs(), *this, *map) : attrs());
  ArrayState& state = of(result);
  state.read_only_ = read_only_ || read_only;
  state.contents_shape_ = is_view() ? contents_shape_ : contents_->node()->shape();
  state.steps_ = steps_;
  if (!is_view() || derivation != nullptr || steps_.back().index() != step.index()) {
    state.steps_.push_back(step);
  } else if (map != nullptr) {
    state.steps_.back() = std::get<IndexMap>(steps_.back()).then(*map);
  } else {
    state.steps_.back() = step;
  }
  return result;
}

std::vector<NodePtr> ArrayState::nodes_along_steps(NodePtr whole) const {
  if (is_view() && whole->shape() != contents_shape_) {
    const auto* map = std::get_if<IndexMap>(&steps_.front());
    bool inside = map != nullptr && whole->rank() == contents_shape_.size();
    for (int axis = 0; inside && axis < whole->rank(); ++axis) {
      const Run range = map->axes[axis].indices.hull();
      inside = range.count == 0 || range.last() < whole->shape()[axis];
    }
    if (!inside) {
      fail<StaleError>("this is a view of an array of shape {}, which has been resized to {}",
                       to_string(contents_shape_), to_string(whole->shape()));
    }
  }
  std::vector<NodePtr> nodes{std::move(whole)};
  for (const ViewStep& step : steps_) {
    if (const auto* map = std::get_if<IndexMap>(&step)) {
      nodes.push_back(internal::view(nodes.back(), *map));
    } else if (const auto* shape = std::get_if<Coords>(&step)) {
      nodes.push_back(reshaped(nodes.back(), *shape));
    } else {
      nodes.push_back(std::get<Derivation>(step).derive(nodes.back()));
    }
  }
  return nodes;
}

NodePtr ArrayState::node() const {
  NodePtr whole = contents_->node();
  if (!is_view()) return whole;
  const std::scoped_lock lock(mutex_);
  NodePtr result = seen_whole_.lock() == whole ? seen_node_.lock() : nullptr;
  if (!result) result = nodes_along_steps(whole).back();
  seen_whole_ = whole;
  seen_node_ = result;
  return result;
}

Coords ArrayState::shape() const {
  if (!is_view()) return contents_->node()->shape();
  if (const auto* map = std::get_if<IndexMap>(&steps_.back())) return map->shape;
  if (const auto* shape = std::get_if<Coords>(&steps_.back())) return *shape;
  return std::get<Derivation>(steps_.back()).shape;
}

Dims ArrayState::dims() const {
  if (const StoredArray* stored = own_store()) return stored->dims();
  const std::scoped_lock lock(mutex_);
  return dims_;
}

Attrs ArrayState::attrs() const {
  if (const StoredArray* stored = own_store()) {
    std::optional<CfDecoding> decoding = contents_->decoding();
    return decoding ? std::move(decoding->remaining_attrs)
                    : Attrs{stored->attrs(), stored->attr_types()};
  }
  const std::scoped_lock lock(mutex_);
  return attrs_;
}

void ArrayState::set_dims(const Dims& dims) {
  Dims checked = checked_dims(dims, shape().size());
  if (StoredArray* stored = own_store()) {
    stored->set_dims(checked);
    return;
  }
  const std::scoped_lock lock(mutex_);
  dims_ = std::move(checked);
}

void ArrayState::set_attrs(Attrs attrs) {
  if (StoredArray* stored = own_store()) {
    const auto lock = contents_->lock_for_writing();
    stored->set_attrs(attrs.text());
    return;
  }
  const std::scoped_lock lock(mutex_);
  attrs_ = attrs_.replaced_by(std::move(attrs));
}

std::unique_lock<TurnMutex> ArrayState::lock_for_writing() const {
  if (read_only_) {
    fail<ValueError>(
        "assignment destination is read-only: it repeats its elements, joins files, or is the "
        "real or imaginary part of an array");
  }
  return contents_->lock_for_writing();
}

Assignment ArrayState::to_contents(Assignment assignment) const {
  const std::vector<NodePtr> nodes = nodes_along_steps(contents_->node());
  for (std::size_t i = steps_.size(); i-- > 0;) {
    if (const auto* map = std::get_if<IndexMap>(&steps_[i])) {
      assignment.selection = map->then(assignment.selection);
      continue;
    }
    // Through a reshape, a selection becomes a list of points, in runs.
    const IndexList flat = ravel_map(assignment.selection, nodes[i + 1]->shape());
    assignment.selection = {{flat.size()}, {}};
    assignment.rearrange([&](const NodePtr& node) { return reshaped(node, {flat.size()}); });
    for (IndexList& list : unravel_list(flat, nodes[i]->shape())) {
      assignment.selection.axes.push_back({0, std::move(list)});
    }
  }
  return assignment;
}

Term term_of(const Operand& operand) {
  if (const Scalar* scalar = operand.scalar()) return *scalar;
  return node_of(*operand.array());
}

Array make_array(NodePtr node, Dims dims, Attrs attrs) {
  check_shape(node->shape(), node->dtype());
  return ArrayState::whole(std::make_shared<Contents>(std::move(node)), std::move(dims),
                           std::move(attrs));
}

Array array_of(const Operand& operand) {
  if (const Array* array = operand.array()) return *array;
  const Scalar& scalar = *operand.scalar();
  return make_array(constant(scalar.cast(scalar.is_huge_integer() ? int64 : scalar.dtype())));
}

}  // namespace chunkwise::internal
