#include <tiff.h>

#include <algorithm>
#include <sstream>

#include "base/parsing.hpp"
#include "format/tiff/descriptions.hpp"

namespace chunkwise::internal::tiff {

namespace {

/// The lines of the description, such as "slices=40".
class Settings {
 public:
  explicit Settings(const std::string& description) {
    std::istringstream lines(description);
    for (std::string line; std::getline(lines, line);) {
      const std::size_t sign = line.find('=');
      if (sign != std::string::npos) values_[line.substr(0, sign)] = trimmed(line.substr(sign + 1));
    }
  }

  [[nodiscard]] std::string text(const std::string& key, const std::string& fallback) const {
    const auto found = values_.find(key);
    return found != values_.end() ? found->second : fallback;
  }
  [[nodiscard]] std::int64_t count(const std::string& key) const {
    return std::max<std::int64_t>(parse_number<std::int64_t>(text(key, "")).value_or(1), 1);
  }
  [[nodiscard]] double real(const std::string& key, double fallback) const {
    return parse_number<double>(text(key, "")).value_or(fallback);
  }

 private:
  std::map<std::string, std::string> values_;
};

/// How many bytes follow the values of a lone page, as further planes with no directories would.
/// None follow a page that was split from its stack, and has kept the description.
std::int64_t bytes_after(const Reader& reader, const Pages& pages) {
  const Page& page = *pages.front();
  if (pages.size() != 1 || !page.encoding->is_raw() || page.segments.empty()) return 0;
  const ByteRange& last = page.segments.back();
  return page.directory < last.offset ? reader.size() - last.offset - last.size : 0;
}

std::vector<Axis> axes_across_pages(const Reader& reader, const Settings& settings,
                                    const Pages& pages) {
  std::vector<Axis> axes{{"t", settings.count("frames")},
                         {"z", settings.count("slices")},
                         {"c", settings.count("channels")}};
  // Bio-Formats counts the samples of a pixel as channels.
  const Coords& shape = pages.front()->encoding->shape;
  const bool more_planes_follow =
      settings.count("images") > 1 &&
      bytes_after(reader, pages) / std::max<std::int64_t>(axes[2].length - 1, 1) >= product(shape);
  if (axes[2].length == shape[kPlanes] * shape[kSamples] && !more_planes_follow &&
      checked_multiply(axes[0].length, axes[1].length) == std::ssize(pages)) {
    axes[2].length = 1;
  }
  if (std::ranges::all_of(axes, [](const Axis& axis) { return axis.length == 1; })) {
    return {{"page", settings.count("images")}};
  }
  // The setting names the axis that changes fastest first.
  const std::string order = lowered(settings.text("order", "czt"));
  std::ranges::stable_sort(axes, std::greater(),
                           [&](const Axis& axis) { return order.find(axis.name); });
  return axes;
}

void set_pixel_sizes(Image& image, const Settings& settings, const Directory& first) {
  image.set_pixel_size("t", settings.real("finterval", 0), settings.text("tunit", "s"));
  const std::string unit = settings.text("unit", "");
  if (unit.starts_with("pixel")) return;
  // ImageJ leaves out a spacing of 1.
  image.set_pixel_size("z", settings.real("spacing", unit.empty() ? 0 : 1),
                       settings.text("zunit", unit));
  const std::vector<double> down = first.reals(TIFFTAG_YRESOLUTION);
  const std::vector<double> across = first.reals(TIFFTAG_XRESOLUTION);
  if (down.empty() || across.empty() || (unit.empty() && across.front() == 1)) return;
  image.set_pixel_size("y", 1 / down.front(), settings.text("yunit", unit));
  image.set_pixel_size("x", 1 / across.front(), unit);
}

}  // namespace

std::vector<Image> imagej_images(const Reader& reader, const Directory& first,
                                 const std::string& description, const Pages& pages) {
  if (!description.starts_with("ImageJ=") && !description.starts_with("SCIFIO=")) return {};
  const Settings settings(description);
  const std::vector<Axis> axes = axes_across_pages(reader, settings, pages);
  std::int64_t count = 1;
  for (const Axis& axis : axes) count = checked_multiply(count, axis.length);
  const bool lacks_directories = count > 1 && bytes_after(reader, pages) > 1;
  const Pages planes = lacks_directories ? pages_from(reader, pages.front(), count) : pages;
  const auto is_like_first = [&](const PagePtr& page) { return are_alike(*page, *pages.front()); };
  if (std::ssize(planes) != count || !std::ranges::all_of(planes, is_like_first)) return {};
  Image image = stack_of(axes, planes);
  set_pixel_sizes(image, settings, first);
  return {image};
}

}  // namespace chunkwise::internal::tiff
