#pragma once

#include <functional>
#include <string>

namespace chunkwise::internal {

/// Returns what `work` returns in a child process, where a crash or an abort does no harm. Throws
/// ValueError with the message of its exception, or with what it printed before it died.
std::string run_isolated(const std::function<std::string()>& work);

}  // namespace chunkwise::internal
