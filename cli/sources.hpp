#pragma once

#include <string>
#include <vector>

#include "arguments.hpp"
#include "commands.hpp"

namespace cli {

/// These variables of the sources, or all, read as the request says and not yet selected from.
/// `--concat` applies only where there may be several files.
inline cw::Dataset open_sources(const Request& request, const std::vector<std::string>& sources,
                                const std::vector<std::string>& variables) {
  const bool joins = sources.size() > 1 || is_pattern(sources.front());
  return cw::Dataset::open(
      sources, {variables, joins ? request.reading.concat : "", request.reading.missing});
}

}  // namespace cli
