#pragma once

#include <functional>

#include "array/source.hpp"

namespace chunkwise::internal {

/// A reader that calls a function for each block, for sources that need no class of their own.
class FunctionReader final : public BlockReader {
 public:
  /// Does as `BlockReader::read`.
  using Read = std::function<void(const Coords& block, MutableBytes out, Scratch& scratch)>;

  explicit FunctionReader(Read read) : read_(std::move(read)) {}

  void read(const Coords& block, MutableBytes out, Scratch& scratch) override {
    read_(block, out, scratch);
  }

 private:
  Read read_;
};

}  // namespace chunkwise::internal
