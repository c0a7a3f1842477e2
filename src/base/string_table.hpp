#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

// The text of `string_` elements. It lives for as long as a StringScope or a Scalar holds it, so
// whatever keeps elements for longer than an evaluation must store their text, or keep the owner of
// the scope that they were read in. All functions are thread-safe.

namespace chunkwise::internal {

/// An element of `string_`. Equal strings that are held have equal handles, and that of "" is 0. No
/// handle is given out twice. Handles mean nothing in another process, so they must never reach a
/// file or a message.
using StringHandle = std::uint64_t;

/// The thread's StringScope holds the text. Without one, it stays until the process ends.
StringHandle intern_string(std::string_view text);

// These two throw ValueError for a handle whose text nothing holds.

std::string_view interned_string(StringHandle handle);
/// Points at a copy of the handle, and holds its text. So does the thread's StringScope, if any.
std::shared_ptr<const StringHandle> share_string(StringHandle handle);

/// How many strings are held now.
std::size_t interned_count();

}  // namespace chunkwise::internal
