#include "api/wrapping.hpp"

#include <mutex>

#include "api/state.hpp"
#include "array/block_grid.hpp"
#include "array/function_reader.hpp"
#include "array/layout_choice.hpp"
#include "array/plain_source.hpp"
#include "base/fail.hpp"
#include "base/threads/mutexes.hpp"
#include "chunkwise/creation.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

class ForeignSource final : public Source {
 public:
  ForeignSource(ForeignArray foreign, const Coords& block_shape)
      : Source(foreign.shape, foreign.dtype, block_shape), read_(std::move(foreign.read)) {}

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override {
    return std::make_unique<FunctionReader>([this](const Coords& block, MutableBytes out,
                                                   Scratch&) {
      const Box box = cell_box(block, block_shape(), shape());
      const Shape strides = dense_strides(block_shape(), dtype().itemsize()).to_shape();
      const std::scoped_lock lock(mutex_);
      read_({box.start.to_shape(), box.shape.to_shape(), strides, shape().to_shape()}, out.data());
    });
  }
  [[nodiscard]] std::int64_t reader_bytes() const override {
    return byte_size(block_shape(), dtype());
  }
  [[nodiscard]] std::string description() const override { return "a wrapped array"; }
  [[nodiscard]] const ForeignRead& read() const { return read_; }

 private:
  ForeignRead read_;
  mutable TurnMutex mutex_;
};

Coords block_shape_of(const ForeignArray& foreign) {
  if (foreign.block_shape) return fitted_block(*foreign.block_shape, foreign.shape);
  // Each call costs far more than decoding a block, so these are larger than ours.
  return compact_box(foreign.shape, 4 * kMiB / static_cast<std::int64_t>(foreign.dtype.itemsize()));
}

}  // namespace

const ForeignRead* internal::foreign_read_of(const Source& source) {
  const auto* foreign = dynamic_cast<const ForeignSource*>(&source);
  return foreign != nullptr ? &foreign->read() : nullptr;
}

Array wrap(Buffer buffer) {
  check_shape(buffer.shape, buffer.dtype);
  Strided memory{static_cast<std::byte*>(buffer.data), buffer.strides};
  if (buffer.strides.empty()) memory.strides = dense_strides(buffer.shape, buffer.dtype.itemsize());
  if (memory.strides.size() != std::ssize(buffer.shape)) {
    fail<ValueError>("{} strides were given for {} axes", buffer.strides.size(),
                     buffer.shape.size());
  }
  if (buffer.data == nullptr && product(buffer.shape) != 0)
    throw ValueError("the buffer has no data");
  const auto source =
      std::make_shared<PlainSource>(buffer.shape, buffer.dtype, memory, std::move(buffer.owner));
  return ArrayState::whole(std::make_shared<Contents>(source, buffer.writable));
}

Array wrap(ForeignArray foreign) {
  check_shape(foreign.shape, foreign.dtype);
  if (!foreign.read) throw ValueError("a foreign array needs a function that reads it");
  const Coords block_shape = block_shape_of(foreign);
  const auto source = std::make_shared<ForeignSource>(std::move(foreign), block_shape);
  return ArrayState::whole(std::make_shared<Contents>(source, false));
}

Array asarray(const Buffer& buffer, std::optional<DType> dtype, const Layout& layout) {
  return wrap(buffer).astype(dtype.value_or(buffer.dtype)).compute(layout);
}

}  // namespace chunkwise
