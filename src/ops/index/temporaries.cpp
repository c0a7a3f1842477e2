// Writes to a handle that has no name, as in `a[key] = x` and `a[key] += x`. They reach `a` or
// throw.

#include "api/state.hpp"
#include "chunkwise/error.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

[[noreturn]] void refuse_lost_write() {
  throw ValueError(
      "this writes to a temporary array, so nothing would see the change; give the array a name "
      "first, or select with one key, as in a[key] = x");
}

Array whole_to_write(const Subscript& subscript) {
  Array whole = ArrayState::whole_of(subscript);
  if (whole.is_null()) refuse_lost_write();
  return whole;
}

void write_back(Array& whole, const Subscript& subscript, const Operand& value) {
  if (subscript.is_outer) {
    whole.assign_oindex(subscript.key, value);
  } else {
    whole.assign(subscript.key, value);
  }
}

}  // namespace

void Array::operator=(const Operand& value) && {
  if (!subscript_ && !state().is_view() && !ArrayState::is_unseen(*this)) {
    throw ValueError(
        "a handle with no name cannot be made to name another array; to replace the values, write "
        "a[ellipsis] = x");
  }
  std::move(*this).fill(value);
}

void Array::fill(const Operand& value) && {
  if (subscript_) {
    Array whole = whole_to_write(*subscript_);
    write_back(whole, *subscript_, value);
    return;
  }
  if (ArrayState::is_unseen(*this)) refuse_lost_write();
  fill(value);
}

void Array::update(const std::string& function, const Operand& value) && {
  if (subscript_) {
    Array whole = whole_to_write(*subscript_);
    // The part is selected again under the lock, so that no other thread's write comes in between.
    const auto lock = whole.state().lock_for_writing();
    Array part = subscript_->is_outer ? whole.oindex(subscript_->key) : whole[subscript_->key];
    part.update(function, value);
    write_back(whole, *subscript_, part);
    return;
  }
  if (ArrayState::is_unseen(*this)) refuse_lost_write();
  update(function, value);
}

}  // namespace chunkwise
