#pragma once

#include <memory>

#include "array/source.hpp"

namespace chunkwise::internal {

/// Values that lie uncompressed in memory which `owner` keeps alive.
class PlainSource final : public Source {
 public:
  PlainSource(const Coords& shape, DType dtype, const Strided& memory, std::shared_ptr<void> owner);

  [[nodiscard]] std::unique_ptr<BlockReader> reader() const override;
  [[nodiscard]] const Strided* memory() const override { return &memory_; }
  [[nodiscard]] std::string description() const override { return "plain memory"; }

 private:
  Strided memory_;
  std::shared_ptr<void> owner_;
};

}  // namespace chunkwise::internal
