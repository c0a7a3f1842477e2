#include <algorithm>
#include <utility>

#include "api/evaluation.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/scopes.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// `describe(blocks)`, if the array is exactly those blocks.
template <class Describe>
auto of_blocks(const ArrayState& state, Describe describe) {
  const BlockArrayPtr blocks = state.own_blocks();
  return blocks ? std::optional(describe(*blocks)) : std::nullopt;
}

}  // namespace

Array::Array(std::shared_ptr<ArrayState> state) : state_(std::move(state)) {}
Array::Array(std::shared_ptr<ArrayState> state, Subscript&& subscript)
    : state_(std::move(state)), subscript_(std::make_unique<Subscript>(std::move(subscript))) {}

Array::Array() noexcept = default;
Array::Array(const Array& other) noexcept : state_(other.state_) {}
Array::Array(Array&& other) noexcept : state_(std::move(other.state_)) { other.subscript_.reset(); }
Array::~Array() = default;

Array& Array::operator=(const Array& other) & noexcept { return *this = Array(other); }

Array& Array::operator=(Array&& other) & noexcept {
  state_ = std::move(other.state_);
  subscript_.reset();
  other.subscript_.reset();
  return *this;
}

ArrayState& Array::state() const {
  if (is_null()) {
    throw ValueError(
        "this Array is empty: it was default-constructed or moved from; assign an array to it "
        "first");
  }
  return *state_;
}

Shape Array::shape() const { return state().shape().to_shape(); }
DType Array::dtype() const { return state().contents().node()->dtype(); }
int Array::ndim() const { return state().shape().size(); }
std::int64_t Array::size() const { return product(state().shape()); }
std::int64_t Array::nbytes() const { return byte_size(state().shape(), dtype()); }

std::optional<std::int64_t> Array::nbytes_stored() const {
  return of_blocks(state(), [](const BlockArray& blocks) { return blocks.stored_bytes(); });
}

std::optional<Shape> Array::chunk_shape() const {
  return of_blocks(
      state(), [](const BlockArray& blocks) { return blocks.geometry().chunk_shape.to_shape(); });
}

std::optional<Shape> Array::block_shape() const {
  return of_blocks(state(),
                   [](const BlockArray& blocks) { return blocks.block_shape().to_shape(); });
}

std::optional<std::string> Array::codec() const {
  return of_blocks(state(), [](const BlockArray& blocks) { return blocks.codec_name(); });
}

std::optional<Scalar> Array::fill_value() const {
  return of_blocks(state(), [](const BlockArray& blocks) { return blocks.geometry().fill_value; });
}

Dims Array::dims() const { return state().dims(); }
std::string Array::attrs() const { return state().attrs().json; }
void Array::set_dims(const Dims& dims) { state().set_dims(dims); }
void Array::set_attrs(const std::string& json) { state().set_attrs(Attrs::parse(json)); }

Array Array::astype(DType dtype) const {
  return make_array(cast(state().node(), dtype), dims(), state().attrs());
}

void Array::read_into(void* destination) const { evaluate_into(state().node(), destination); }

void Array::read_into(std::span<std::byte> destination) const {
  const NodePtr node = state().node();
  const std::int64_t needed = byte_size(node->shape(), node->dtype());
  if (std::ssize(destination) != needed) {
    fail<ValueError>("an array of shape {} and dtype {} has {} bytes, but the destination has {}",
                     to_string(node->shape()), node->dtype().name(), needed, destination.size());
  }
  evaluate_into(node, destination.data());
}

void Array::read_checked(void* destination, std::size_t count, DType dtype) const {
  const NodePtr node = state().node();
  if (!can_cast_same_kind(node->dtype(), dtype)) {
    fail<TypeError>("cannot read an array of {} into elements of {}; convert it with astype first",
                    node->dtype().name(), dtype.name());
  }
  if (std::cmp_not_equal(count, node->size())) {
    fail<ValueError>("an array of shape {} has {} elements, but the destination has {}",
                     to_string(node->shape()), node->size(), count);
  }
  evaluate_into(cast(node, dtype), destination);
}

Scalar Array::item() const {
  const NodePtr node = state().node();
  if (node->size() != 1) {
    fail<ValueError>("only an array of one element is a scalar, and this has shape {}{}",
                     to_string(node->shape()),
                     node->dtype().is_bool() ? "; use any() or all()" : "");
  }
  const StringScope strings;
  std::vector<std::byte> bytes(node->dtype().itemsize());
  evaluate_into(node, bytes.data());
  return Scalar::from_bytes(node->dtype(), bytes.data());
}

std::vector<std::string> Array::to_strings() const {
  const StringScope scope;
  const Array values = astype(dtype());
  const std::size_t itemsize = values.dtype().itemsize();
  std::vector<std::byte> bytes(static_cast<std::size_t>(values.nbytes()));
  values.read_into(bytes.data());
  std::vector<std::string> strings;
  for (std::size_t at = 0; at < bytes.size(); at += itemsize) {
    strings.push_back(Scalar::from_bytes(values.dtype(), &bytes[at]).to_string());
  }
  return strings;
}

Array Array::compute(const Layout& layout) const {
  return chunkwise::compute({*this}, layout).front();
}

std::string Array::explain() const {
  const NodePtr node = state().node();
  const StringScope strings;
  Plan plan(config());
  plan_requests(plan, {{node, compressed_target(node, state().contents().fill_value(), {})}});
  return plan.explain();
}

std::vector<Array> compute(const std::vector<Array>& arrays, const Layout& layout) {
  std::vector<Request> requests;
  for (const Array& array : arrays) {
    const NodePtr node = node_of(array);
    requests.push_back(
        {node, compressed_target(node, ArrayState::of(array).contents().fill_value(), layout)});
  }
  evaluate(requests);
  std::vector<Array> results;
  results.reserve(arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const BlockArrayPtr& blocks = dynamic_cast<ArrayTarget&>(*requests[i].target).result();
    results.push_back(ArrayState::whole(std::make_shared<Contents>(blocks), arrays[i].dims(),
                                        typed_attrs(arrays[i])));
  }
  return results;
}

}  // namespace chunkwise
