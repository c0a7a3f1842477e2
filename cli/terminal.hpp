#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "chunkwise/config.hpp"

namespace cw = chunkwise;

namespace cli {

/// `text` with a '?' for each control character, so that stored names cannot drive the terminal.
std::string printable(std::string_view text, bool keep_newlines = false);

/// Each on a line of stderr.
void print_notes(const std::vector<std::string>& notes);

/// Such as "1.5 MiB".
std::string format_bytes(double bytes);

/// One line on stderr that shows how far the work has come, and is erased when a pass ends.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void show(const cw::Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  void erase();

  Clock::time_point pass_began_ = Clock::now();
  bool shown_ = false;
};

}  // namespace cli
