#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "chunkwise/dataset.hpp"
#include "chunkwise/expr.hpp"
#include "plot/figure.hpp"

namespace cw = chunkwise;

namespace cli {

/// The command line cannot be understood.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws UsageError.
int parse_int(std::string_view text);

/// Reads extents such as "64,256,256". Throws UsageError.
cw::Shape parse_shape(std::string_view text);

/// Reads integers, slices and an ellipsis, such as "0,10:20,...". Throws UsageError.
cw::Key parse_key(std::string_view text);

/// Reads two finite, rising numbers, such as "-1.5,2". Throws UsageError.
Range parse_range(std::string_view text);

/// Whether the path has a shell's wildcards, other than in the name of a file that exists.
bool is_pattern(std::string_view text);

/// Reads a finite number that is not negative. Throws UsageError.
double parse_tolerance(std::string_view text);

/// Reads names with commas between them. Throws UsageError if one is empty.
std::vector<std::string> parse_names(std::string_view text);

/// What follows the expression of `eval`.
struct OperandWords {
  cw::Operands numbers;
  /// The names and paths of arrays, in the order given.
  std::vector<std::pair<std::string, std::string>> arrays;
  /// The sources of a dataset, whose variables are operands under their own names.
  std::vector<std::string> sources;
};

/// Sorts words of the form "name=path", "name=number" or "path". Throws UsageError.
OperandWords parse_operands(const std::vector<std::string>& words);

/// Whether `name` is one of the words of an expression.
bool mentions(std::string_view expression, std::string_view name);

}  // namespace cli
