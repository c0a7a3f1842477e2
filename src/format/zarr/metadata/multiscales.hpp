#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codec/json.hpp"
#include "format/location.hpp"

// The geometry of an OME-Zarr image, in either version.

namespace chunkwise::internal {

struct OmeAxis {
  std::string name;
  /// "time", "channel" or "space".
  std::string type;
  /// Empty if it is not known.
  std::string unit;

  [[nodiscard]] bool is_space() const { return type == "space"; }
};

/// Along each axis, the centre of pixel `i` lies at `i * scale + translation`.
struct OmeLevel {
  std::vector<double> scale;
  std::vector<double> translation;
};

struct Multiscales {
  std::vector<OmeAxis> axes;
  /// From the largest.
  std::vector<OmeLevel> levels;
};

/// The attribute "ome" of version 0.5, for levels named "0", "1" and so on that `method` has made.
/// A draft turns it into 0.4 where that is due.
Json ome_attribute(const Multiscales& multiscales, const std::string& method);

struct OmeImage {
  /// Has at least one level.
  Multiscales multiscales;
  /// Of the first level.
  Coords shape;
};

/// The image that `place` would be "labels/NAME" of, if there is one.
std::optional<OmeImage> image_labelled_by(const Location& place);

/// Adds the labels at such a place to the list by which viewers find them.
void list_labels(const Location& place);

}  // namespace chunkwise::internal
