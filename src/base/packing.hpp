#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "base/coords.hpp"
#include "base/parsing.hpp"
#include "chunkwise/scalar.hpp"

namespace chunkwise::internal {

/// A struct is packed as the members that its static `fields(self)` ties together.
template <class T>
concept HasFields = requires(T value) { T::fields(value); };

/// Appends values to bytes, for another rank or for a file. Users store this form, so it never
/// changes: an integer or enum is a zigzag varint, a float is the integer of its bits, a dtype is
/// its name, and a list or a text follows its length.
class Packer {
 public:
  static constexpr std::size_t kMaxIntegerBytes = 10;

  template <class... Values>
  Packer& put(const Values&... values) {
    (put_one(values), ...);
    return *this;
  }

  [[nodiscard]] ByteView bytes() const { return bytes_; }
  [[nodiscard]] std::string text() const { return std::string(as_text(bytes_)); }
  [[nodiscard]] Bytes release() { return std::move(bytes_); }

 private:
  void put_integer(std::int64_t number);
  void put_one(ByteView bytes);
  void put_one(const Bytes& bytes) { put_one(ByteView(bytes)); }
  void put_one(std::string_view text) { put_one(std::as_bytes(std::span(text))); }
  void put_one(const std::string& text) { put_one(std::string_view(text)); }
  void put_one(const Coords& coords);
  void put_one(const Box& box) { put(box.start, box.shape); }
  void put_one(DType dtype) { put_one(dtype.name()); }
  void put_one(const Scalar& scalar);

  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void put_one(T number) {
    if constexpr (std::is_floating_point_v<T>) {
      put_integer(std::bit_cast<std::int64_t>(static_cast<double>(number)));
    } else {
      put_integer(static_cast<std::int64_t>(number));
    }
  }

  template <class T>
  void put_one(const std::vector<T>& list) {
    put(list.size());
    for (const T& item : list) put(item);
  }

  template <class T>
  void put_one(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <class T>
  void put_one(const std::set<T>& items) {
    put(std::vector(items.begin(), items.end()));
  }

  template <class Key, class T>
  void put_one(const std::map<Key, T>& entries) {
    put(entries.size());
    for (const auto& [key, value] : entries) put(key, value);
  }

  template <class... T>
  void put_one(const std::tuple<T...>& items) {
    std::apply([&](const auto&... item) { put(item...); }, items);
  }
  void put_one(const HasFields auto& value) { put_one(value.fields(value)); }

  Bytes bytes_;
};

/// Takes back what a Packer put, from bytes that outlive it. Throws DataError if they end early.
class Unpacker {
 public:
  explicit Unpacker(ByteView bytes) : rest_(bytes) {}
  explicit Unpacker(std::string_view bytes) : rest_(std::as_bytes(std::span(bytes))) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  template <class T>
  T take() {
    T value{};
    take_into(value);
    return value;
  }

  /// The length of a list, which cannot exceed the bytes that are left.
  std::size_t take_length();

 private:
  std::int64_t take_integer();
  void take_into(ByteView& bytes);
  void take_into(Bytes& bytes);
  void take_into(std::string_view& text) { text = as_text(take<ByteView>()); }
  void take_into(std::string& text) { text = take<std::string_view>(); }
  void take_into(Coords& coords);
  void take_into(Box& box) { box = {take<Coords>(), take<Coords>()}; }
  void take_into(DType& dtype) { dtype = DType::parse(take<std::string>()); }
  void take_into(Scalar& scalar);

  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void take_into(T& number) {
    if constexpr (std::is_floating_point_v<T>) {
      number = static_cast<T>(std::bit_cast<double>(take_integer()));
    } else {
      number = static_cast<T>(take_integer());
    }
  }

  template <class T>
  void take_into(std::vector<T>& list) {
    for (std::size_t left = take_length(); left > 0; --left) list.push_back(take<T>());
  }

  template <class T>
  void take_into(std::optional<T>& value) {
    if (take<bool>()) value = take<T>();
  }

  template <class T>
  void take_into(std::set<T>& items) {
    for (std::size_t left = take_length(); left > 0; --left) items.insert(take<T>());
  }

  template <class Key, class T>
  void take_into(std::map<Key, T>& entries) {
    for (std::size_t left = take_length(); left > 0; --left) take_into(entries[take<Key>()]);
  }

  template <class... T>
  void take_into(std::tuple<T...>& items) {
    std::apply([&](auto&... item) { (take_into(item), ...); }, items);
  }
  void take_into(HasFields auto& value) {
    auto fields = value.fields(value);
    take_into(fields);
  }

  ByteView rest_;
};

template <class... Values>
Bytes packed(const Values&... values) {
  return Packer().put(values...).release();
}

template <class... Values>
std::string packed_text(const Values&... values) {
  return Packer().put(values...).text();
}

template <class T>
T unpacked(std::string_view bytes) {
  return Unpacker(bytes).take<T>();
}

}  // namespace chunkwise::internal
