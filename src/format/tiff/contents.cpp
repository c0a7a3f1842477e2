#include "format/tiff/contents.hpp"

#include <tiff.h>

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "format/conventions/pixels.hpp"
#include "format/tiff/descriptions.hpp"
#include "format/tiff/geo.hpp"

namespace chunkwise::internal::tiff {

namespace {

/// MetaMorph's STK has one directory, in which this tag has a value for each plane.
constexpr int kStackPlanesTag = 33629;

bool is_secondary(const PagePtr& page) { return page->is_reduced || page->is_mask; }

/// The pages that are alike, in the order in which each kind first comes.
std::vector<Pages> by_kind(const Pages& pages) {
  std::map<std::tuple<Shape, std::string, bool, bool, std::string>, std::size_t> places;
  std::vector<Pages> kinds;
  std::string placement;
  for (const PagePtr& page : pages) {
    // Often only the first page of a stack says where it lies.
    if (!page->placement.empty()) placement = page->placement;
    const auto [place, is_new] =
        places.try_emplace({page->encoding->shape.to_shape(), page->encoding->dtype.name(),
                            page->is_reduced, page->is_mask, placement},
                           kinds.size());
    if (is_new) kinds.emplace_back();
    kinds[place->second].push_back(page);
  }
  return kinds;
}

Image plain_stack(const Pages& pages) { return stack_of({{"page", std::ssize(pages)}}, pages); }

/// Whether `other` shows the same as `pages`, at their size or less.
bool covers(const Pages& other, const Pages& pages) {
  const Coords& full = first_of(pages).encoding->shape;
  const Coords& shape = first_of(other).encoding->shape;
  if (other.size() != pages.size() || shape[kDepth] > full[kDepth] || shape[kRows] > full[kRows] ||
      shape[kColumns] > full[kColumns]) {
    return false;
  }
  // Each side may have been rounded, again at each halving.
  const std::int64_t skew = shape[kRows] * full[kColumns] - shape[kColumns] * full[kRows];
  return std::abs(skew) <= 2 * (full[kRows] + full[kColumns]);
}

/// Takes the pages as a reduction or a mask of the image, if they are one.
bool adopt(Image& image, const Pages& pages) {
  if (!covers(pages, image.pages)) return false;
  const Encoding& full = *image.first_page().encoding;
  const Encoding& other = *first_of(pages).encoding;
  const std::int64_t samples = other.shape[kPlanes] * other.shape[kSamples];
  if (first_of(pages).is_mask && samples == 1) {
    image.masks.push_back(pages);
  } else if (other.shape != full.shape && other.dtype == full.dtype &&
             other.shape[kPlanes] == full.shape[kPlanes] &&
             other.shape[kSamples] == full.shape[kSamples]) {
    image.reductions.push_back(pages);
  } else {
    return false;
  }
  return true;
}

/// The child of that number of each page. Empty unless all have one, and those are alike.
Pages children_of(const Pages& pages, std::size_t number) {
  Pages children;
  for (const PagePtr& page : pages) {
    if (page && (number >= page->children.size() ||
                 !are_alike(*page->children[number], *first_of(pages).children[number]))) {
      return {};
    }
    children.push_back(page ? page->children[number] : nullptr);
  }
  return children;
}

/// Finds the reductions and masks: among the children of each image's pages, and among `secondary`.
/// Children that are neither, and are not marked as reduced, become images of their own.
void add_secondary(std::vector<Image>& images, const Pages& secondary) {
  Pages unused;
  for (Image& image : images) {
    for (std::size_t number = 0; number < image.first_page().children.size(); ++number) {
      const Pages children = children_of(image.pages, number);
      if (children.empty() || adopt(image, children)) continue;
      std::ranges::copy_if(children, std::back_inserter(unused),
                           [](const PagePtr& page) { return page && !is_secondary(page); });
    }
  }
  for (const Pages& kind : by_kind(secondary)) {
    // They follow the image that they belong to, which is the last to begin before them.
    const auto after = std::ranges::find_if(images, [&](const Image& image) {
      return image.first_page().directory > kind.front()->directory;
    });
    adopt(after == images.begin() ? *after : *std::prev(after), kind);
  }
  for (Image& image : images) {
    std::ranges::stable_sort(image.reductions, std::greater(), [](const Pages& pages) {
      return product(first_of(pages).encoding->shape);
    });
  }
  for (const Pages& kind : by_kind(unused)) images.push_back(plain_stack(kind));
}

/// Programs that know no resolution write 72 or 96 pixels an inch, or 1.
void add_resolution(Image& image, const Directory& directory) {
  const std::int64_t unit = directory.integer(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  for (const auto& [axis, tag] :
       {std::pair("y", TIFFTAG_YRESOLUTION), {"x", TIFFTAG_XRESOLUTION}}) {
    for (const double count : directory.reals(tag)) {
      if (unit == RESUNIT_CENTIMETER) image.set_pixel_size(axis, 1 / count, "cm");
      if (unit == RESUNIT_INCH && count != 1 && count != 72 && count != 96) {
        image.set_pixel_size(axis, 1 / count, "in");
      }
    }
  }
}

void add_tags(Image& image, const Directory& directory) {
  add_georeferencing(image, directory);
  if (!image.transform && !image.attrs.contains(kPixelSize)) add_resolution(image, directory);
  const std::int64_t colors = directory.integer(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if (colors == PHOTOMETRIC_MINISWHITE) image.attrs["photometric"] = "miniswhite";
  if (colors != PHOTOMETRIC_PALETTE) return;
  image.attrs["photometric"] = "palette";
  const std::vector<std::uint64_t> map = directory.integers(TIFFTAG_COLORMAP);
  const std::size_t count = map.size() / 3;
  for (std::size_t i = 0; i < count; ++i) {
    image.attrs["colormap"].push_back({map[i], map[count + i], map[2 * count + i]});
  }
}

/// The images that a program has described. None if the pages speak for themselves.
std::vector<Image> described_images(const Location& location, Reader& reader, const Pages& all,
                                    const Pages& primary) {
  const Directory first(reader, all.front()->directory);
  const std::string description = first.text(TIFFTAG_IMAGEDESCRIPTION);
  std::vector<Image> images = ome_images(location, description, all);
  if (images.empty()) images = imagej_images(reader, first, description, primary);
  if (images.empty()) images = shaped_images(reader, primary);
  const auto planes = static_cast<std::int64_t>(first.count(kStackPlanesTag));
  if (images.empty() && primary.size() == 1 && planes > 1) {
    images.push_back(plain_stack(pages_from(reader, primary.front(), planes)));
  }
  return images;
}

}  // namespace

std::vector<Image> read_images(const Location& location) {
  Reader reader(location);
  const Pages all = read_pages(reader);
  Pages primary = all;
  if (!std::ranges::all_of(all, is_secondary)) std::erase_if(primary, is_secondary);
  std::vector<Image> images = described_images(location, reader, all, primary);

  std::unordered_set<PagePtr> used;
  for (const Image& image : images) used.insert(image.pages.begin(), image.pages.end());
  const auto is_used = [&](const PagePtr& page) { return used.contains(page); };
  std::erase_if(primary, is_used);
  for (const Pages& kind : by_kind(primary)) {
    Image& image = images.emplace_back(plain_stack(kind));
    const std::string text =
        Directory(reader, kind.front()->directory).text(TIFFTAG_IMAGEDESCRIPTION);
    if (!text.empty()) image.attrs["description"] = text;
  }
  used.insert(primary.begin(), primary.end());
  Pages secondary = all;
  std::erase_if(secondary, is_used);
  add_secondary(images, secondary);

  for (Image& image : images) {
    const Page& page = image.first_page();
    if (page.file == reader.file()) add_tags(image, Directory(reader, page.directory));
  }
  return images;
}

}  // namespace chunkwise::internal::tiff
