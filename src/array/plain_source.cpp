#include "array/plain_source.hpp"

namespace chunkwise::internal {

namespace {

/// The array is one block.
class PlainReader final : public BlockReader {
 public:
  explicit PlainReader(const PlainSource& source) : source_(source) {}

  void read(const Coords& /*block*/, MutableBytes out, Scratch& /*scratch*/) override {
    const std::size_t itemsize = source_.dtype().itemsize();
    copy_strided({out.data(), dense_strides(source_.block_shape(), itemsize)}, *source_.memory(),
                 source_.shape(), itemsize);
  }

 private:
  const PlainSource& source_;
};

Coords at_least_one(Coords shape) {
  for (std::int64_t& extent : shape) extent = std::max<std::int64_t>(extent, 1);
  return shape;
}

}  // namespace

PlainSource::PlainSource(const Coords& shape, DType dtype, const Strided& memory,
                         std::shared_ptr<void> owner)
    : Source(shape, dtype, at_least_one(shape)), memory_(memory), owner_(std::move(owner)) {}

std::unique_ptr<BlockReader> PlainSource::reader() const {
  return std::make_unique<PlainReader>(*this);
}

}  // namespace chunkwise::internal
