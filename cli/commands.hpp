#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "chunkwise/dataset.hpp"
#include "chunkwise/pyramid.hpp"
#include "plot/figure.hpp"

namespace cli {

/// What a command prints, and whether that tells of a failure.
struct Outcome {
  std::string text{};
  bool failed = false;
};

/// What the user asked for.
struct Request {
  /// One of the functions below, or null to print `text`, which is the help or the version.
  Outcome (*command)(const Request&) = nullptr;
  std::string text;

  std::string expression;
  std::vector<std::string> operands;
  /// The names and paths of bitcode files.
  std::vector<std::pair<std::string, std::string>> libraries;
  bool explain = false;
  bool json = false;
  bool stats = false;

  /// Several are joined.
  std::vector<std::string> sources;
  chunkwise::OpenOptions reading;
  std::vector<std::string> variables;
  chunkwise::Subset subset;
  /// Empty if the result is to be printed.
  std::string output;
  /// Whether it was the last of several paths, with no flag to tell it from a source.
  bool output_is_last_path = false;
  chunkwise::SaveOptions save;
  chunkwise::Annotations annotations;
  /// Whether `convert` writes a pyramid, and how.
  bool is_pyramid = false;
  chunkwise::PyramidOptions pyramid;

  std::string statistic;
  chunkwise::StatisticOptions reducing;
  chunkwise::Tolerance tolerance;

  /// What to plot: integers, slices and at most one ellipsis.
  chunkwise::Key slice;
  /// The values at the ends of the colour bar, or of a line's vertical axis.
  std::optional<Range> range;
  std::optional<std::string> title;

  std::optional<int> threads;
  std::optional<std::int64_t> memory;
  std::string temp_dir;
};

/// `words` leaves out the program's name. Throws UsageError.
Request parse_command_line(std::vector<std::string> words);

Outcome evaluate(const Request& request);
Outcome convert(const Request& request);
Outcome reduce(const Request& request);

/// Gives a line for each array that differs.
Outcome diff(const Request& request);

/// Describes what is stored, as lines of text or as one JSON object. A member of a group that
/// cannot be read is listed with the reason. Joined arrays are described as they decode.
Outcome describe(const Request& request);

/// Gives a line for each damaged chunk or member, and one with the counts.
Outcome verify(const Request& request);

/// Draws a slice of an array into a PNG file, which appears whole or not at all. Memory does not
/// grow with the slice.
Outcome plot(const Request& request);

}  // namespace cli
