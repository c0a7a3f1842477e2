#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "graph/user_code.hpp"

namespace chunkwise::internal {

/// Goes before the name of all that a user's module defines, to keep it apart from our symbols and
/// the C library's.
inline constexpr std::string_view kUserPrefix = "user.";

/// Checks bitcode or text IR and reads its signatures. Runs none of it. Throws ValueError.
std::shared_ptr<const Bitcode> read_bitcode(const std::string& content);

}  // namespace chunkwise::internal
