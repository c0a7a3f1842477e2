#include <algorithm>
#include <array>

#include "api/state.hpp"
#include "base/fail.hpp"
#include "chunkwise/catalogue.hpp"
#include "chunkwise/creation.hpp"
#include "chunkwise/manipulation.hpp"
#include "codec/type_string.hpp"

namespace chunkwise::internal {

namespace {

/// Takes NumPy's short codes too, such as "f4" and "M8[D]".
DType dtype_named(const std::string& name) {
  if (name == "T") return string_;
  try {
    return parse_type_string(name).dtype;
  } catch (const DataError&) {
    return DType::parse(name);
  }
}

[[noreturn]] void refuse(const Argument& given, std::string_view wanted) {
  constexpr std::array kKinds{"None",    "a number", "an array", "text",
                              "a dtype", "a slice",  "...",      "a sequence"};
  const auto* number = given.as<Scalar>();
  fail<TypeError>("expected {}, not {}", wanted,
                  number != nullptr ? number->to_string() : kKinds[given.content.index()]);
}

}  // namespace

// The parser and Python bound the nesting of sequences.
// NOLINTBEGIN(misc-no-recursion)
Operand Argument::operand() const {
  if (const auto* number = as<Scalar>()) return *number;
  if (const auto* quoted = as<std::string>()) {
    const auto is_first_byte = [](unsigned char byte) { return byte >> 6 != 2; };
    const std::int64_t length = std::ranges::count_if(*quoted, is_first_byte);
    return Scalar::from_text(*quoted, DType::unicode(std::max<std::int64_t>(length, 1)));
  }
  return array();
}

Array Argument::array() const {
  if (const auto* known = as<Array>()) return *known;
  if (const auto* number = as<Scalar>()) return array_of(*number);
  if (as<Sequence>() == nullptr) refuse(*this, "an array or a number");
  return as<Sequence>()->items.empty() ? zeros({0}, int64) : stack(arrays());
}

std::vector<Array> Argument::arrays() const {
  if (as<Sequence>() == nullptr) refuse(*this, "a sequence of arrays");
  std::vector<Array> all;
  for (const Argument& item : as<Sequence>()->items) all.push_back(item.array());
  return all;
}
// NOLINTEND(misc-no-recursion)

Scalar Argument::scalar() const {
  if (as<Scalar>() == nullptr) refuse(*this, "a number");
  return *as<Scalar>();
}

std::int64_t Argument::integer() const {
  const auto* number = as<Scalar>();
  const bool is_whole =
      number != nullptr &&
      (number->dtype().is_integer() || number->dtype().is_bool() || number->is_huge_integer());
  if (!is_whole) refuse(*this, "an integer");
  return number->as<std::int64_t>();
}

int Argument::small_integer() const { return Scalar(integer()).as<int>(); }

Shape Argument::integers() const {
  if (as<Sequence>() == nullptr) return {integer()};
  Shape all;
  for (const Argument& item : as<Sequence>()->items) all.push_back(item.integer());
  return all;
}

std::vector<int> Argument::small_integers() const {
  std::vector<int> all;
  for (const std::int64_t number : integers()) all.push_back(Scalar(number).as<int>());
  return all;
}

Axes Argument::axes() const { return as<None>() != nullptr ? Axes() : Axes(small_integers()); }

std::string Argument::text() const {
  if (as<std::string>() == nullptr) refuse(*this, "text in quotes");
  return *as<std::string>();
}

DType Argument::dtype() const {
  if (as<std::string>() != nullptr) return dtype_named(text());
  if (as<DType>() == nullptr) refuse(*this, "a dtype such as float32");
  return *as<DType>();
}

Key Argument::key() const {
  const auto* sequence = as<Sequence>();
  Key items;
  for (const Argument& item : sequence != nullptr && sequence->form == Sequence::Form::Tuple
                                  ? sequence->items
                                  : std::vector{*this}) {
    if (item.as<None>() != nullptr) {
      items.emplace_back(newaxis);
    } else if (item.as<Ellipsis>() != nullptr) {
      items.emplace_back(ellipsis);
    } else if (const auto* slice = item.as<Slice>()) {
      items.emplace_back(*slice);
    } else if (item.as<Scalar>() != nullptr && item.scalar().dtype().is_integer()) {
      items.emplace_back(item.integer());
    } else {
      items.emplace_back(item.array());
    }
  }
  return items;
}

}  // namespace chunkwise::internal
