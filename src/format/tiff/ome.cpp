#include <tiff.h>

#include <algorithm>
#include <cerrno>

#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "format/tiff/descriptions.hpp"
#include "format/tiff/xml.hpp"
#include "store/files/file.hpp"

namespace chunkwise::internal::tiff {

namespace {

std::int64_t count_in(const XmlElement& element, const std::string& key, std::int64_t fallback) {
  const std::string text = element.attribute(key);
  if (text.empty()) return fallback;
  const std::optional<std::uint32_t> number = parse_number<std::uint32_t>(trimmed(text));
  if (!number) fail<DataError>("its OME-XML has {}=\"{}\", which is no count", key, text);
  return *number;
}

Location beside(const Location& location, const std::string& name) {
  if (!is_key(name)) fail<DataError>("its OME-XML names the file '{}', outside its folder", name);
  return location.parent().child(name);
}

/// A file of a set may leave the XML to another, or to a companion that holds nothing else.
XmlElement document_in(const Location& file) {
  const std::unique_ptr<Value> value = file.store->open(file.key);
  if (!value) fail_io("open", file.path(), ENOENT);
  XmlElement document = naming_path(file.path(), [&] {
    if (file.key.ends_with(".ome") || file.key.ends_with(".xml")) return parse_xml(value->text());
    Reader reader(file);
    return parse_xml(Directory(reader, reader.first_directory()).text(TIFFTAG_IMAGEDESCRIPTION));
  });
  if (document.name != "OME") fail<DataError>("{} has no OME-XML", file.path());
  return document;
}

std::vector<const XmlElement*> children_named(const XmlElement* parent, std::string_view name) {
  std::vector<const XmlElement*> found;
  if (parent == nullptr) return found;
  for (const XmlElement& child : parent->children) {
    if (child.name == name) found.push_back(&child);
  }
  return found;
}

/// The files in which a document's <TiffData> elements place the planes.
class FileSet {
 public:
  /// `uuid` is that of the file at `location`, whose `pages` are known.
  FileSet(const Location& location, std::string uuid, const Pages& pages,
          const XmlElement& document)
      : own_name_(last_part(location.key)), own_uuid_(std::move(uuid)) {
    for (const XmlElement* image : children_named(&document, "Image")) {
      for (const XmlElement* data : children_named(image->child("Pixels"), "TiffData")) {
        files_[name_of(*data)];
      }
    }
    std::vector<std::pair<Location, Pages*>> others;
    for (auto& [name, held] : files_) {
      // The only file may have been renamed, and have no UUID to be known by.
      if (name == own_name_ || (files_.size() == 1 && own_uuid_.empty())) {
        held = pages;
      } else {
        others.emplace_back(beside(location, name), &held);
      }
    }
    location.store->for_each(others.size(), [&](std::size_t i) {
      *others[i].second = naming_path(others[i].first.path(), [&] {
        Reader reader(others[i].first);
        return read_pages(reader);
      });
    });
  }

  /// The pages of the element's file, from the first that it means.
  [[nodiscard]] std::span<const PagePtr> pages_of(const XmlElement& data) const {
    const Pages& pages = files_.at(name_of(data));
    const std::int64_t first = count_in(data, "IFD", 0);
    const std::int64_t usual = data.attribute("IFD").empty() ? std::ssize(pages) : 1;
    const std::int64_t count = count_in(data, "PlaneCount", count_in(data, "NumPlanes", usual));
    if (count == 0) return {};
    if (first + count > std::ssize(pages)) {
      fail<DataError>("its OME-XML needs {} pages of {}, which has only {}", first + count,
                      name_of(data), pages.size());
    }
    return std::span(pages).subspan(first, count);
  }

 private:
  [[nodiscard]] std::string name_of(const XmlElement& data) const {
    const XmlElement* uuid = data.child("UUID");
    if (uuid == nullptr || (!own_uuid_.empty() && trimmed(uuid->text) == own_uuid_))
      return own_name_;
    const std::string name = uuid->attribute("FileName");
    if (name.empty() && !own_uuid_.empty()) {
      fail<DataError>("its OME-XML does not name the file with the UUID {}", uuid->text);
    }
    return name.empty() ? own_name_ : name;
  }

  std::string own_name_;
  std::string own_uuid_;
  std::map<std::string, Pages> files_;
};

/// The slowest first. OME counts each sample of a pixel as a channel.
std::vector<Axis> axes_across_pages(const XmlElement& pixels, std::int64_t samples) {
  const std::string order = pixels.attribute("DimensionOrder");
  if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT"))) {
    fail<DataError>("its OME-XML has the unknown DimensionOrder '{}'", order);
  }
  std::vector<Axis> axes;
  for (const char letter : {order[4], order[3], order[2]}) {
    const std::int64_t length = count_in(pixels, std::string("Size") + letter, 1);
    axes.push_back({lowered({&letter, 1}), letter == 'C' ? ceil_div(length, samples) : length});
  }
  return axes;
}

Pages placed_pages(const XmlElement& pixels, const std::vector<Axis>& axes, const FileSet& files) {
  const std::int64_t count = product({axes[0].length, axes[1].length, axes[2].length});
  if (count == 0 || count > kMaxPages) {
    fail<DataError>("its OME-XML has {} planes; the limit is {}", count, kMaxPages);
  }
  Pages pages(count);
  for (const XmlElement* data : children_named(&pixels, "TiffData")) {
    const std::span<const PagePtr> run = files.pages_of(*data);
    std::int64_t start = 0;
    for (const Axis& axis : axes) {
      const char letter = static_cast<char>(axis.name[0] - 'a' + 'A');
      const std::int64_t first = count_in(*data, std::string("First") + letter, 0);
      if (first >= axis.length) {
        fail<DataError>("its OME-XML has a plane at {} of {} along {}", first, axis.length, letter);
      }
      start = start * axis.length + first;
    }
    std::copy_n(run.begin(), std::min(std::ssize(run), count - start), pages.begin() + start);
  }
  return pages;
}

void describe(Image& image, const XmlElement& element, const XmlElement& pixels) {
  if (const std::string name = element.attribute("Name"); !name.empty()) image.attrs["name"] = name;
  const auto set_size = [&](const char* axis, const std::string& key, const char* usual_unit) {
    const std::string unit = pixels.attribute(key + "Unit");
    image.set_pixel_size(axis, parse_number<double>(pixels.attribute(key)).value_or(0),
                         unit.empty() ? usual_unit : unit);
  };
  set_size("t", "TimeIncrement", "s");
  set_size("z", "PhysicalSizeZ", "um");
  set_size("y", "PhysicalSizeY", "um");
  set_size("x", "PhysicalSizeX", "um");
  std::vector<std::string> names;
  for (const XmlElement* channel : children_named(&pixels, "Channel")) {
    names.push_back(channel->attribute("Name"));
  }
  if (!std::ranges::all_of(names, &std::string::empty)) image.attrs["channel_names"] = names;
}

/// Empty if it has no pages, or they are not of the size that it states.
std::optional<Image> image_of(const XmlElement& element, const FileSet& files) {
  const XmlElement* pixels = element.child("Pixels");
  PagePtr first;
  for (const XmlElement* data : children_named(pixels, "TiffData")) {
    if (const auto run = files.pages_of(*data); !first && !run.empty()) first = run.front();
  }
  if (!first) return std::nullopt;
  const Coords& shape = first->encoding->shape;
  if (count_in(*pixels, "SizeY", 0) != shape[kRows] ||
      count_in(*pixels, "SizeX", 0) != shape[kColumns]) {
    return std::nullopt;
  }
  const std::vector<Axis> axes = axes_across_pages(*pixels, shape[kPlanes] * shape[kSamples]);
  Image image = stack_of(axes, placed_pages(*pixels, axes, files));
  for (const PagePtr& page : image.pages) {
    if (!page || are_alike(*page, *first)) continue;
    fail<DataError>("the planes of an OME image differ in size or type, one in {}",
                    page->file->path);
  }
  describe(image, element, *pixels);
  return image;
}

}  // namespace

std::vector<Image> ome_images(const Location& location, const std::string& description,
                              const Pages& pages) {
  if (description.find("OME") == std::string::npos) return {};
  XmlElement document = parse_xml(description);
  if (document.name != "OME") return {};
  const std::string uuid = document.attribute("UUID");
  if (const XmlElement* reference = document.child("BinaryOnly")) {
    document = document_in(beside(location, reference->attribute("MetadataFile")));
  }
  const FileSet files(location, uuid, pages, document);
  std::vector<Image> images;
  std::int64_t planes = 0;
  for (const XmlElement* element : children_named(&document, "Image")) {
    std::optional<Image> image = image_of(*element, files);
    if (!image) continue;
    planes += std::ssize(image->pages);
    if (planes > kMaxPages) fail<DataError>("its OME-XML has more planes than {}", kMaxPages);
    images.push_back(std::move(*image));
  }
  return images;
}

}  // namespace chunkwise::internal::tiff
