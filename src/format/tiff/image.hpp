#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "codec/json.hpp"
#include "format/tiff/page.hpp"

namespace chunkwise::internal::tiff {

struct Axis {
  static constexpr int kAcrossPages = -1;

  std::string name;
  std::int64_t length;
  /// Which axis of a page it is.
  int of_page = kAcrossPages;

  friend bool operator==(const Axis&, const Axis&) = default;
};

/// From the corner of a pixel to map coordinates: x is `[0] * column + [1] * row + [2]`, and y the
/// same with the other three.
using Transform = std::array<double, 6>;

/// Pages that make one array.
struct Image {
  std::vector<Axis> axes;
  /// In C order along the axes that go across pages. They are alike. Some may be null, for planes
  /// that were never recorded, but not all.
  Pages pages;
  Json attrs = Json::object();
  std::optional<Transform> transform{};
  /// The pages of each copy at a lower resolution, from the largest.
  std::vector<Pages> reductions{};
  /// The pages of each transparency mask, which has the size of the image or of a reduction.
  std::vector<Pages> masks{};

  [[nodiscard]] const Page& first_page() const;
  /// States how long a step along an axis is, if the image has that axis and `size` is positive.
  /// The unit may be empty, or an abbreviation such as "um".
  void set_pixel_size(const std::string& axis, double size, const std::string& unit);
};

/// The first that is not null.
const Page& first_of(const Pages& pages);

/// The image with the axes `across` pages, except those of length 1, and then the pages' own.
Image stack_of(std::vector<Axis> across, Pages pages);

/// The same image in the pages of one of its reductions or masks.
Image in_pages(const Image& image, const Pages& pages);

}  // namespace chunkwise::internal::tiff
