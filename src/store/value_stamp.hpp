#pragma once

#include <cstdint>
#include <string>

#include "store/store.hpp"

namespace chunkwise::internal {

/// What a `Value` also is if its server names each version of it, as by an ETag.
class TaggedValue {
 public:
  virtual ~TaggedValue() = default;

  [[nodiscard]] virtual std::string tag() const = 0;
};

/// A number that changes when a key is written.
using ValueStamp = std::uint64_t;

inline constexpr ValueStamp kAbsentStamp = 0;
/// That of every value in a store that cannot tell, such as a zip file.
inline constexpr ValueStamp kUnknownStamp = 1;

/// `value` is null for an absent key.
ValueStamp stamp_of_value(const Value* value);

}  // namespace chunkwise::internal
