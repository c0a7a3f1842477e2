#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "chunkwise/array.hpp"
#include "chunkwise/functions.hpp"

#pragma GCC visibility push(default)
namespace chunkwise {

/// Code of your own program that an expression calls, and that bytes cannot hold: the loop of a
/// `udf`, a block function, or what reads a ForeignArray.
using Callback =
    std::variant<ElementLoop, BlockFunction, std::function<void(const Window&, void*)>>;

/// The arrays as bytes, without evaluating them. Stored operands go by path; those in memory, and
/// libraries of bitcode, by value. Each callback is appended to `callbacks`, for you to send by
/// other means; if that is null, a callback is a TypeError.
std::vector<std::byte> serialize(const std::vector<Array>& arrays,
                                 std::vector<Callback>* callbacks = nullptr);

/// The arrays again, as lazy as they were. Throws DataError if the bytes are damaged, and
/// StaleError if a stored operand has shrunk or changed its type. The bytes may hold code and name
/// any path, so take them only from where you would take a program.
std::vector<Array> deserialize(std::span<const std::byte> bytes,
                               const std::vector<Callback>& callbacks = {});

}  // namespace chunkwise
#pragma GCC visibility pop
