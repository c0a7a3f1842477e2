#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "format/netcdf/writing/habits.hpp"
#include "format/netcdf/writing/variable_writer.hpp"

namespace chunkwise::internal::hdf5 {

/// Ties new variables to dimensions. An axis shares the dimension of its name and length in its
/// group, or else in a group above; the file may have some already. All of it needs the lock.
class DimensionPlan {
 public:
  explicit DimensionPlan(const OutputFile& file) : file_(file) {}

  void keep(NetcdfHabits habits) { habits_ = std::move(habits); }

  /// Returns which axes are unlimited. Throws ValueError for a second length of a dimension.
  std::vector<bool> add(const std::shared_ptr<NewVariable>& variable);

  /// Makes the dimensions, and gives the variables their names.
  void commit();

  [[nodiscard]] const std::vector<std::shared_ptr<NewVariable>>& variables() const {
    return variables_;
  }

 private:
  struct Wanted {
    std::string group;
    std::string name;
    std::int64_t length;
    std::shared_ptr<NewVariable> coordinate{};
    bool unlimited = false;
  };

  /// Whether the axis is unlimited.
  bool want(const Wanted& dimension);
  void make(const Wanted& dimension, std::set<int>& ids);
  /// The nearest scale of that name, in the group or above. Negative if there is none.
  [[nodiscard]] Id visible_scale(std::string group, const std::string& name) const;

  const OutputFile& file_;
  NetcdfHabits habits_;
  std::vector<Wanted> wanted_;
  /// The position in `wanted_` of each dimension's key.
  std::map<std::string, std::size_t> places_;
  int least_free_id_ = 0;
  std::vector<std::shared_ptr<NewVariable>> variables_;
};

/// A name for each axis: those that have none get an anonymous dimension. Throws ValueError.
std::vector<std::string> complete_dims(std::vector<std::string> dims, const Coords& shape);

/// Removes a variable or a group, and its ties to dimensions. A coordinate leaves its dimension.
void remove_member(hid_t group, const std::string& link);

}  // namespace chunkwise::internal::hdf5
