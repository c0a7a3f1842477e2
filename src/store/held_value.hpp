#pragma once

namespace chunkwise::internal {

/// What a remote `Value` also is if opening it may have brought all of its bytes into memory.
class HeldValue {
 public:
  virtual ~HeldValue() = default;

  [[nodiscard]] virtual bool is_held_whole() const = 0;
};

}  // namespace chunkwise::internal
