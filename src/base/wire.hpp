#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/coords.hpp"
#include "chunkwise/error.hpp"

namespace chunkwise::internal {

/// Builds a message for another rank of the same job.
class WireWriter {
 public:
  WireWriter& number(std::int64_t value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    return *this;
  }
  WireWriter& text(std::string_view value) {
    number(std::ssize(value));
    bytes_.append(value);
    return *this;
  }
  WireWriter& coords(const Coords& values) {
    number(values.size());
    for (const std::int64_t value : values) number(value);
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Takes such a message apart, in the same order. The bytes must outlive it.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  std::int64_t number() {
    std::int64_t value = 0;
    std::memcpy(&value, take(sizeof(value)).data(), sizeof(value));
    return value;
  }
  std::string_view text() { return take(static_cast<std::size_t>(number())); }
  Coords coords() {
    Coords values(static_cast<int>(number()), 0);
    for (std::int64_t& value : values) value = number();
    return values;
  }

 private:
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw Error("a message from another rank ends too soon");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace chunkwise::internal
