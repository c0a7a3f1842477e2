#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "format/location.hpp"
#include "format/zarr/metadata/metadata.hpp"

namespace chunkwise::internal {

/// In OME-Zarr a fill value of zero is the background, even where named axes would make it mean
/// "missing". The document of such a v2 array has this field, which is not stored.
inline constexpr const char* kZeroIsBackground = "chunkwise_zero_is_background";

/// Sets that field in the document of a v2 array, if a group above lists the array as a level.
void mark_ome_background(const Location& array, Json& document);

/// The list `multiscales` in the document of a group, of either version. Null if there is none.
Json ome_images_in(const Json& document);

/// Gives the levels that the `document` of a Zarr v3 group lists the names of their image's axes,
/// which 0.5 requires. A name that is that of another of those axes stays.
void name_axes_of_levels(const Location& group, const Json& document);

/// Makes the documents of a tree that is being written, so that the OME-Zarr images in it follow
/// the version that goes with the dialect: 0.4 in Zarr v2, and 0.5 in v3. Other nodes are left
/// alone. A group must come before its members.
class OmeTree {
 public:
  explicit OmeTree(Dialect dialect) : dialect_(dialect) {}

  /// Tells that the tree's root becomes the member `name` of the group that has this `document`.
  /// An array that joins an image is made a level, also before the image lists it.
  void place_in(const Json& document, const std::string& name);

  [[nodiscard]] Json group(const std::string& name, const Attrs& attrs);
  [[nodiscard]] Json array(const std::string& name, ArraySpec spec, bool starts_empty) const;

 private:
  struct Level {
    std::vector<std::string> axes;
    /// Whether the image came as 0.5, where the levels repeat the names of its axes.
    bool repeats_axes;
    bool is_listed = true;
  };

  void note_levels(const std::string& name, const Json& metadata, bool repeats_axes);
  [[nodiscard]] bool is_version_4(const std::string& name, const Json& attrs) const;

  Dialect dialect_;
  std::set<std::string> groups_of_version_4_;
  std::map<std::string, Level> levels_;
};

}  // namespace chunkwise::internal
