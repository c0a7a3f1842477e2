#include "array/plain_source.hpp"

#include "array/function_reader.hpp"

namespace chunkwise::internal {

namespace {

Coords at_least_one(Coords shape) {
  for (std::int64_t& extent : shape) extent = std::max<std::int64_t>(extent, 1);
  return shape;
}

}  // namespace

PlainSource::PlainSource(const Coords& shape, DType dtype, const Strided& memory,
                         std::shared_ptr<void> owner)
    : Source(shape, dtype, at_least_one(shape)), memory_(memory), owner_(std::move(owner)) {}

std::unique_ptr<BlockReader> PlainSource::reader() const {
  // The array is one block.
  return std::make_unique<FunctionReader>([this](const Coords&, MutableBytes out, Scratch&) {
    const std::size_t itemsize = dtype().itemsize();
    copy_strided({out.data(), dense_strides(block_shape(), itemsize)}, memory_, shape(), itemsize);
  });
}

}  // namespace chunkwise::internal
