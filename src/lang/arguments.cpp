#include "lang/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace chunkwise::internal {

namespace {

/// Counted from the end, which stays right when `subject` is broadcast.
int axis_named(const std::string& name, const TextValue& subject) {
  const bool is_list = subject.as<TextValue::Sequence>() != nullptr;
  for (const Array& array : is_list ? subject.arrays() : std::vector{subject.array()}) {
    const Dims dims = array.dims();
    if (dims.empty()) continue;
    const auto count = name.empty() ? 0 : std::ranges::count(dims, name);
    if (count == 1) return static_cast<int>(std::ranges::find(dims, name) - dims.end());
    fail<ValueError>("{} dimension is called '{}'; the dimensions are ({})",
                     count == 0 ? "no" : "more than one", name, fmt::join(dims, ", "));
  }
  fail<ValueError>("no dimension is called '{}'; these axes have no names, so give a number", name);
}

}  // namespace

TextValue CallArguments::with_axis_numbers(std::string_view parameter, TextValue value) const {
  constexpr std::array kAxes{"axis", "axes", "axis1", "axis2", "source", "destination"};
  // The axes of these are new, or not those of one array.
  constexpr std::array kNumbersOnly{"expand_dims", "stack", "tensordot"};
  if (std::ranges::count(kAxes, parameter) == 0 ||
      std::ranges::count(kNumbersOnly, function_) != 0) {
    return value;
  }
  const auto resolve = [&](TextValue& item) {
    if (item.as<std::string>() != nullptr) item = {Scalar(axis_named(item.text(), subject_))};
  };
  resolve(value);
  if (auto* sequence = std::get_if<TextValue::Sequence>(&value.content)) {
    std::ranges::for_each(sequence->items, resolve);
  }
  return value;
}

TextValue CallArguments::keyword(std::string_view name, TextValue otherwise) {
  const auto found = std::ranges::find(named_, name, &decltype(named_)::value_type::first);
  if (found == named_.end()) return otherwise;
  TextValue value = std::move(found->second);
  named_.erase(found);
  return with_axis_numbers(name, std::move(value));
}

TextValue CallArguments::optional(std::string_view name, TextValue otherwise) {
  if (taken_ == positional_.size()) return keyword(name, std::move(otherwise));
  return with_axis_numbers(name, positional_[taken_++]);
}

TextValue CallArguments::required(std::string_view name) {
  TextValue value = optional(name);
  if (value.as<TextValue::None>() != nullptr) {
    fail<TypeError>("{} needs the argument '{}'", function_, name);
  }
  if (subject_.as<TextValue::None>() != nullptr) subject_ = value;
  return value;
}

TextValue CallArguments::rest(std::string_view name) {
  if (taken_ + 1 >= positional_.size()) return optional(name);
  const auto first = positional_.begin() + static_cast<std::ptrdiff_t>(taken_);
  taken_ = positional_.size();
  return with_axis_numbers(name, {TextValue::Sequence{{first, positional_.end()}, true}});
}

void CallArguments::finish() const {
  if (taken_ < positional_.size()) {
    fail<TypeError>("{} takes {} argument{} by position, not {}", function_, taken_,
                    taken_ == 1 ? "" : "s", positional_.size());
  }
  if (!named_.empty()) {
    fail<TypeError>("{} got an unexpected or repeated argument '{}'", function_, named_[0].first);
  }
}

}  // namespace chunkwise::internal
