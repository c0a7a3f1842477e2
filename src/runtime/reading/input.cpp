#include "runtime/reading/input.hpp"

#include <algorithm>

#include "runtime/kernels/expression.hpp"
#include "runtime/reading/read_ahead.hpp"
#include "runtime/worker.hpp"

namespace chunkwise::internal {

namespace {

class SourceInput final : public Input {
 public:
  explicit SourceInput(SourcePtr source)
      : Input(source->shape(), source->dtype(), source->block_shape()),
        source_(std::move(source)),
        is_remote_(as_remote(source_.get()) != nullptr) {}

  [[nodiscard]] const Source* source() const override { return source_.get(); }
  [[nodiscard]] bool is_remote() const override { return is_remote_; }
  [[nodiscard]] std::int64_t fill_bytes() const override { return source_->reader_bytes(); }
  [[nodiscard]] std::string description() const override { return source_->description(); }

 private:
  SourcePtr source_;
  bool is_remote_;
};

}  // namespace

Input::Input(const Coords& shape, DType dtype, const Coords& block_shape)
    : shape_(shape),
      dtype_(dtype),
      block_bytes_(byte_size(block_shape, dtype)),
      grid_(shape, block_shape, dense_strides(block_shape, dtype.itemsize())) {}

void Input::fill(Worker& worker, const Coords& block, MutableBytes out) const {
  if (ReadAhead* ahead = worker.cache().read_ahead(); ahead != nullptr && is_remote()) {
    ahead->fill(worker, *this, block, out);
  } else {
    worker.reader(*source()).read(block, out, worker.scratch());
  }
}

std::span<const Expression> Input::expressions() const { return {}; }

InputPtr make_input(SourcePtr source) { return std::make_shared<SourceInput>(std::move(source)); }

void ComputedInput::fill(Worker& worker, const Coords& block, MutableBytes out) const {
  const Worker::Frame frame(worker);
  compute(worker, cell_box(block, grid().block_shape, shape()),
          {out.data(), grid().element_strides});
}

std::int64_t ComputedInput::fill_bytes() const {
  std::int64_t most = 0;
  for (const Expression& expression : expressions()) {
    most = std::max(most, expression.worker_bytes());
  }
  return most;
}

}  // namespace chunkwise::internal
