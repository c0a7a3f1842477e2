#include "format/tiff/image.hpp"

#include <algorithm>
#include <cmath>

#include "format/conventions/pixels.hpp"

namespace chunkwise::internal::tiff {

const Page& first_of(const Pages& pages) {
  return **std::ranges::find_if(pages, [](const PagePtr& page) { return page != nullptr; });
}

const Page& Image::first_page() const { return first_of(pages); }

void Image::set_pixel_size(const std::string& axis, double size, const std::string& unit) {
  if (!std::isfinite(size) || size <= 0 || std::ranges::count(axes, axis, &Axis::name) == 0) return;
  attrs[kPixelSize][axis] = size;
  if (!unit.empty()) attrs[kPixelUnits][axis] = full_unit_name(unit);
}

Image stack_of(std::vector<Axis> across, Pages pages) {
  std::erase_if(across, [](const Axis& axis) { return axis.length == 1; });
  const bool has_z = std::ranges::count(across, "z", &Axis::name) != 0;
  const std::array<const char*, kPageRank> names{"s", has_z ? "depth" : "z", "y", "x", "s"};
  Image image{std::move(across), std::move(pages)};
  const Coords& shape = image.first_page().encoding->shape;
  for (int axis = 0; axis < kPageRank; ++axis) {
    if (shape[axis] == 1 && axis != kRows && axis != kColumns) continue;
    image.axes.push_back({names.at(axis), shape[axis], axis});
  }
  return image;
}

Image in_pages(const Image& image, const Pages& pages) {
  const Coords& full = image.first_page().encoding->shape;
  const Coords& shape = first_of(pages).encoding->shape;
  const auto growth = [&](int axis) {
    return static_cast<double>(full[axis]) / static_cast<double>(shape[axis]);
  };
  Image other{{}, pages, image.attrs, image.transform};
  for (Axis axis : image.axes) {
    if (axis.of_page != Axis::kAcrossPages) {
      axis.length = shape[axis.of_page];
      // One mask serves all samples.
      if (axis.length == 1 && (axis.of_page == kPlanes || axis.of_page == kSamples)) continue;
      if (other.attrs.contains(kPixelSize) && other.attrs[kPixelSize].contains(axis.name)) {
        Json& size = other.attrs[kPixelSize][axis.name];
        size = size.get<double>() * growth(axis.of_page);
      }
    }
    other.axes.push_back(axis);
  }
  if (other.transform) {
    for (const int term : {0, 3}) other.transform->at(term) *= growth(kColumns);
    for (const int term : {1, 4}) other.transform->at(term) *= growth(kRows);
  }
  return other;
}

}  // namespace chunkwise::internal::tiff
