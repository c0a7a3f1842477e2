#include <algorithm>

#include "base/parsing.hpp"
#include "chunkwise/error.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/tiff/descriptions.hpp"

namespace chunkwise::internal::tiff {

namespace {

/// The shape that tifffile was given, with the axes of `page` found at its end. Axes of length 1
/// may stand anywhere. Empty if the shape does not end so.
std::optional<std::vector<Axis>> axes_of(const Coords& shape, const PagePtr& page) {
  std::vector<Axis> axes;
  for (const std::int64_t length : shape) axes.push_back({"", length});
  auto place = axes.rbegin();
  const std::vector<Axis> own = stack_of({}, {page}).axes;
  for (auto axis = own.rbegin(); axis != own.rend(); ++axis) {
    while (place != axes.rend() && place->length == 1 && axis->length != 1) ++place;
    if (place != axes.rend() && place->length == axis->length) {
      *place++ = *axis;
    } else if (axis->length != 1) {
      return std::nullopt;
    }
  }
  if (axes.rend() - place == 1) place->name = "page";
  return axes;
}

/// tifffile has a letter for each axis, and "Q" or "I" for one that it knows nothing of.
void name_axes(std::vector<Axis>& axes, const Json& note) {
  const Json& given = member_of(note, "axes");
  const std::string letters = lowered(given.is_string() ? given.get<std::string>() : "");
  if (letters.size() != axes.size()) return;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const char letter = letters[i];
    if (letter < 'a' || letter > 'z' || letter == 'q' || letter == 'i') continue;
    for (Axis& other : axes) {
      if (other.name == std::string{letter}) other.name.clear();
    }
    axes[i].name = {letter};
  }
}

/// The array that begins at `rest`, which then moves on to the next.
std::optional<Image> take_image(const Reader& reader, std::span<const PagePtr>& rest) {
  const PagePtr& first = rest.front();
  Json note;
  std::optional<std::vector<Axis>> axes;
  try {
    note = parse_json(first->shape_note);
    axes = axes_of(coords_member(note, "shape", 1), first);
  } catch (const DataError&) {  // The description is that of another program.
    return std::nullopt;
  }
  if (!axes) return std::nullopt;
  name_axes(*axes, note);
  std::int64_t count = 1;
  for (const Axis& axis : *axes) {
    if (axis.of_page == Axis::kAcrossPages) count = checked_multiply(count, axis.length);
  }
  const bool lacks_directories = member_of(note, "truncated") == true;
  if (!lacks_directories && count > std::ssize(rest)) return std::nullopt;
  const auto own = rest.first(lacks_directories ? 1 : count);
  if (!std::ranges::all_of(own, [&](const PagePtr& page) { return are_alike(*page, *first); })) {
    return std::nullopt;
  }
  Image image{*axes,
              lacks_directories ? pages_from(reader, first, count) : Pages(own.begin(), own.end())};
  for (const char* key : {"shape", "axes", "truncated"}) note.erase(key);
  if (!note.empty()) image.attrs["metadata"] = std::move(note);
  rest = rest.subspan(own.size());
  return image;
}

/// Arrays that were appended one by one.
Image stacked(const std::vector<Image>& images) {
  Image stack{images.front().axes, {}, images.front().attrs};
  const bool has_pages = std::ranges::count(stack.axes, "page", &Axis::name) != 0;
  stack.axes.insert(stack.axes.begin(), {has_pages ? "series" : "page", std::ssize(images)});
  for (const Image& image : images) {
    stack.pages.insert(stack.pages.end(), image.pages.begin(), image.pages.end());
    if (image.attrs != stack.attrs) stack.attrs = Json::object();
  }
  return stack;
}

}  // namespace

std::vector<Image> shaped_images(const Reader& reader, const Pages& pages) {
  std::vector<Image> images;
  for (std::span rest = pages; !rest.empty();) {
    std::optional<Image> image =
        rest.front()->shape_note.empty() ? std::nullopt : take_image(reader, rest);
    if (!image) return {};
    images.push_back(std::move(*image));
  }
  const auto is_like_first = [&](const Image& image) {
    const Page& first = images.front().first_page();
    return image.axes == images.front().axes && are_alike(image.first_page(), first) &&
           image.first_page().placement == first.placement;
  };
  if (images.size() > 1 && std::ranges::all_of(images, is_like_first)) return {stacked(images)};
  return images;
}

}  // namespace chunkwise::internal::tiff
