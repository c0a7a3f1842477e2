#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace chunkwise::internal {

/// What other programs rely on in a netCDF file, though it is no part of any array.
struct NetcdfHabits {
  /// The dimensions along which they can append.
  std::set<std::string> unlimited{};
  /// The order of the variables, by which CDO pairs those of two files. Others come last.
  std::map<std::string, std::int64_t> places{};
};

/// What a Draft of a netCDF file also is.
class KeepsNetcdfHabits {
 public:
  virtual ~KeepsNetcdfHabits() = default;

  /// They hold for new dimensions and variables. Call it before arrays are added.
  virtual void keep(NetcdfHabits habits) = 0;
};

}  // namespace chunkwise::internal
