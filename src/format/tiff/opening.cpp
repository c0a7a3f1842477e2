// The arrays and groups that a TIFF file shows.

#include <algorithm>

#include "base/parsing.hpp"
#include "format/tiff/contents.hpp"
#include "format/tiff/coordinates.hpp"
#include "format/tiff/geo.hpp"
#include "format/tiff/tiff.hpp"
#include "format/tiff/values.hpp"

namespace chunkwise::internal {

namespace tiff {

namespace {

using ImagePtr = std::shared_ptr<const Image>;

constexpr const char* kDataset = "dataset";

/// The first part of a key, and the rest.
std::pair<std::string, std::string> split(const std::string& key) {
  const std::size_t slash = key.find('/');
  return {key.substr(0, slash), slash == std::string::npos ? "" : key.substr(slash + 1)};
}

/// The number that follows `prefix` in `name`, if it is below `limit`.
std::optional<std::size_t> number_in(const std::string& name, const std::string& prefix,
                                     std::size_t limit) {
  if (!name.starts_with(prefix)) return std::nullopt;
  const auto number = parse_number<std::size_t>(name.substr(prefix.size()));
  return number && *number < limit ? number : std::nullopt;
}

StoredNode array_of(const ImagePtr& image, const std::string& path) {
  return opening_file(path, [&] {
    std::vector<std::string> dims;
    for (const Axis& axis : image->axes) dims.push_back(axis.name);
    Json attrs = image->attrs;
    if (image->transform) attrs["transform"] = *image->transform;
    if (!image->reductions.empty()) attrs["tiff_levels"] = image->reductions.size() + 1;
    // So xarray takes the projection for a coordinate, and keeps it with the values.
    if (image->transform) attrs["coordinates"] = kGridMapping;
    return make_file_array(std::make_shared<ImageValues>(image, path, false), dims,
                           {dump_json(attrs)}, std::make_shared<ImageValues>(image, path, true));
  });
}

class ReadOnlyGroup : public StoredGroup {
 public:
  explicit ReadOnlyGroup(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] std::string path() const final { return path_; }
  [[nodiscard]] std::string attrs() const final { return "{}"; }
  [[nodiscard]] AttrTypes attr_types() const final { return {}; }
  void edit_attrs(const AttrsEdit& /*edit*/) final { fail_read_only(path_, kKind); }
  void erase(const std::string& /*name*/) final { fail_read_only(path_, kKind); }

 private:
  std::string path_;
};

/// The values of one image at one resolution, with its coordinates and its mask.
class Dataset final : public ReadOnlyGroup {
 public:
  Dataset(ImagePtr image, const std::string& image_path)
      : ReadOnlyGroup(image_path + "/" + kDataset),
        coordinates_(coordinates_of(*image, path())),
        images_{{"data", image}} {
    const Coords& shape = image->first_page().encoding->shape;
    for (const Pages& pages : image->masks) {
      const Coords& other = first_of(pages).encoding->shape;
      if (other[kRows] != shape[kRows] || other[kColumns] != shape[kColumns]) continue;
      images_["mask"] = std::make_shared<Image>(Image{in_pages(*image, pages).axes, pages});
    }
  }

  [[nodiscard]] std::vector<std::string> names() const override {
    std::vector<std::string> names;
    for (const auto& [name, array] : coordinates_) names.push_back(name);
    for (const auto& [name, image] : images_) names.push_back(name);
    std::ranges::sort(names);
    return names;
  }

  [[nodiscard]] std::optional<StoredNode> member(const std::string& name) const override {
    if (coordinates_.contains(name)) return coordinates_.at(name);
    if (images_.contains(name)) return array_of(images_.at(name), path() + "/" + name);
    return std::nullopt;
  }

 private:
  std::map<std::string, std::shared_ptr<StoredArray>> coordinates_;
  std::map<std::string, ImagePtr> images_;
};

/// What lies at `key` below the image at `path`.
std::optional<StoredNode> node_below(const ImagePtr& image, const std::string& path,
                                     const std::string& key) {
  if (key.empty()) return array_of(image, path);
  const auto [name, rest] = split(key);
  if (name == kDataset) {
    const auto dataset = std::make_shared<Dataset>(image, path);
    return rest.empty() ? dataset : dataset->member(rest);
  }
  const std::optional<std::size_t> level = number_in(name, "level", image->reductions.size() + 1);
  if (!level) return std::nullopt;
  const auto copy = std::make_shared<Image>(
      in_pages(*image, *level == 0 ? image->pages : image->reductions[*level - 1]));
  copy->masks = image->masks;
  return node_below(copy, path + "/" + name, rest);
}

class ImageGroup final : public ReadOnlyGroup {
 public:
  ImageGroup(std::vector<ImagePtr> images, std::string path)
      : ReadOnlyGroup(std::move(path)), images_(std::move(images)) {}

  [[nodiscard]] std::vector<std::string> names() const override {
    std::vector<std::string> names(images_.size());
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
    std::ranges::sort(names);
    return names;
  }

  [[nodiscard]] std::optional<StoredNode> member(const std::string& key) const override {
    const auto [name, rest] = split(key);
    const std::optional<std::size_t> number = number_in(name, "", images_.size());
    return number ? node_below(images_[*number], path() + "/" + name, rest) : std::nullopt;
  }

 private:
  std::vector<ImagePtr> images_;
};

std::optional<StoredNode> open_node(const Location& file, const std::string& inner) {
  std::vector<ImagePtr> images;
  opening_file(file.path(), [&] {
    for (Image& image : read_images(file))
      images.push_back(std::make_shared<Image>(std::move(image)));
    return StoredNode();
  });
  // Each file of an OME set opens as the whole set. All go by the name of the first, so that
  // joining them is refused and does not repeat the set.
  const std::string path = images.front()->first_page().file->path;
  if (images.size() == 1) return node_below(images.front(), path, inner);
  const auto group = std::make_shared<ImageGroup>(std::move(images), path);
  return inner.empty() ? group : group->member(inner);
}

}  // namespace

}  // namespace tiff

std::optional<StoredNode> open_tiff(const Location& file, const std::string& inner) {
  return tiff::open_node(file, inner);
}

std::shared_ptr<StoredGroup> tiff_dataset_of(const StoredArray* array) {
  if (array == nullptr) return nullptr;
  const auto values = std::dynamic_pointer_cast<const tiff::ImageValues>(array->blocks());
  if (!values) return nullptr;
  std::string path = values->description();
  if (last_part(parent_key(path)) == tiff::kDataset) path = parent_key(parent_key(path));
  return std::make_shared<tiff::Dataset>(values->image(), path);
}

}  // namespace chunkwise::internal
