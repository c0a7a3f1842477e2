#pragma once

#include <optional>
#include <string>
#include <utility>

#include "chunkwise/storage.hpp"

namespace cli {

struct PlotOptions {
  /// Integers, slices and at most one ellipsis.
  chunkwise::Key slice;
  /// The values at the ends of the colour bar, or of a line's vertical axis.
  std::optional<std::pair<double, double>> range;
  std::optional<std::string> title;
  bool overwrite = false;
};

/// Draws a slice of the array at `source` into a PNG file, which appears whole or not at all.
/// Memory does not grow with the slice.
void plot(const std::string& source, const chunkwise::OpenOptions& reading,
          const std::string& output, const PlotOptions& options);

}  // namespace cli
