#pragma once

#include <string>
#include <utility>
#include <vector>

#include "chunkwise/catalogue.hpp"
#include "lang/observing.hpp"

namespace chunkwise::internal {

using NamedArguments = std::vector<std::pair<std::string, Argument>>;

/// Matches the arguments of a call in a string with the operation's parameters, and calls it.
/// Unlike in Python, any argument may go by position or by name. Throws TypeError if they do not
/// match.
Argument call_with(const Operation& operation, std::vector<Argument> positional,
                   NamedArguments named, const CallObserver& observer);

}  // namespace chunkwise::internal
