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

struct ParsedOperands {
  cw::Operands by_name;
  /// Those that are stored arrays, in the order given.
  std::vector<cw::OpenedArray> opened;
};

/// Reads words of the form "name=path" or "name=number", and opens the paths. Only patterns are
/// joined along `options.concat`.
ParsedOperands parse_operands(const std::vector<std::string>& words,
                              const cw::OpenOptions& options);

}  // namespace cli
