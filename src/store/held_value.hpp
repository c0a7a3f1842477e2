#pragma once

#include <cstdint>

#include "store/store.hpp"

namespace chunkwise::internal {

/// What a remote `Value` also is if opening it may have brought its bytes into memory.
class HeldValue {
 public:
  virtual ~HeldValue() = default;

  [[nodiscard]] virtual bool is_held_whole() const = 0;
  /// The range where it lies, with no copy. Empty unless it is in this process's memory.
  [[nodiscard]] virtual ByteView held(std::uint64_t /*offset*/, std::uint64_t /*size*/) const {
    return {};
  }
};

/// `HeldValue::held` for a value of any kind, or for none.
inline ByteView held_bytes(const Value* value, std::uint64_t offset, std::uint64_t size) {
  const auto* holder = dynamic_cast<const HeldValue*>(value);
  return holder != nullptr ? holder->held(offset, size) : ByteView();
}

}  // namespace chunkwise::internal
