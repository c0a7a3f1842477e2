#pragma once

#include <cstdint>
#include <string_view>

#include "chunkwise/dtype.hpp"

namespace chunkwise::internal {

/// A call of an Op::Host, on dense arrays.
struct HostCall {
  /// "cast", "where", "compare" (of strings; -1, 0 or 1 as int8) or a complex math function.
  std::string_view name;
  /// Of the last input.
  DType operand;
  DType result;
  std::int64_t count;
  const void* const* inputs;
  void* output;
};

/// The element-wise work that kernels cannot do: strings, calendars and complex math.
void run_host_loop(const HostCall& call);

}  // namespace chunkwise::internal
