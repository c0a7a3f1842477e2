#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dataset/labelled/state.hpp"

namespace chunkwise::internal {

/// The weights of a reduction, for each variable of a dataset.
class Weights {
 public:
  /// Throws ValueError if `options` name weights that are absent, or lie on another grid.
  Weights(const DatasetState& dataset, const StatisticOptions& options);

  /// Whether the user has named an array.
  [[nodiscard]] bool are_given() const { return given_.has_value(); }

  /// float64 with the variable's axes, of extent 1 where they do not change. Empty if all are the
  /// same along the `reduced` dimensions. Throws ValueError if cells differ in an area that cannot
  /// be known, or if given weights do not fit.
  std::optional<Array> of(const std::string& variable, const Dims& reduced);

  /// What has been assumed.
  std::set<std::string> notes;

 private:
  std::optional<Array> areas_of(const Array& variable, const Dims& reduced);
  /// The areas along one coordinate, or of the cells whose corners two have as their bounds.
  const Array& cell_areas(const std::string& name, const std::string& longitude = "");

  const DatasetState& dataset_;
  bool are_equal_;
  std::optional<Array> given_;
  std::map<std::string, Array> areas_;
};

}  // namespace chunkwise::internal
