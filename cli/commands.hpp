#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "chunkwise/storage.hpp"
#include "plot/plot.hpp"

namespace cli {

/// What the user asked for.
struct Request {
  enum class Command : std::uint8_t { Print, Eval, Info, Convert, Verify, Plot };

  Command command = Command::Print;
  /// For Print: the help or the version.
  std::string text;

  std::string expression;
  std::vector<std::string> operands;
  /// The names and paths of bitcode files.
  std::vector<std::pair<std::string, std::string>> libraries;
  bool raw = false;
  bool explain = false;
  bool json = false;

  std::string source;
  chunkwise::SourceOptions reading;
  /// Empty if the result is to be printed.
  std::string output;
  chunkwise::SaveOptions save;
  PlotOptions plot;

  std::optional<int> threads;
  std::optional<std::int64_t> memory;
  std::string temp_dir;
};

/// `words` leaves out the program's name. Throws UsageError.
Request parse_command_line(std::vector<std::string> words);

}  // namespace cli
