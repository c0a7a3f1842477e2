#include "format/tiff/coordinates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "format/tiff/geo.hpp"
#include "format/tiff/values.hpp"

namespace chunkwise::internal::tiff {

namespace {

/// The centres of cells of length `step` from `edge` on, along one axis or none.
class CellCentres final : public FileBlocks {
 public:
  CellCentres(const Image& image, std::string path, const Coords& shape, double edge, double step)
      : FileBlocks(geometry_for(shape), std::move(path), kKind, false),
        file_(image.first_page().file->bytes),
        edge_(edge),
        step_(step) {}

  [[nodiscard]] RangePlan plan(std::span<const Coords> /*blocks*/) const override {
    return {file_, {}, [this](const Coords& block, const Value&, MutableBytes out, Scratch&) {
              const std::span values(reinterpret_cast<double*>(out.data()), out.size() / 8);
              std::int64_t cell = dot(block, block_shape());
              for (double& value : values)
                value = edge_ + (static_cast<double>(cell++) + 0.5) * step_;
            }};
  }

  [[nodiscard]] std::string codec_name() const override { return "none"; }
  [[nodiscard]] std::int64_t stored_bytes() const override { return 0; }

 private:
  static ArrayGeometry geometry_for(const Coords& shape) {
    Coords block = shape;
    for (std::int64_t& extent : block) extent = std::min<std::int64_t>(extent, 32768);
    return {shape, float64, block, block, Scalar::zero(float64)};
  }

  std::shared_ptr<const Value> file_;
  double edge_;
  double step_;
};

Json grid_mapping_attrs(const Image& image, const Transform& t) {
  Json attrs = Json::object();
  // rioxarray takes a code here as well as WKT, and wants the transform in GDAL's order.
  if (image.attrs.contains("crs")) attrs["spatial_ref"] = image.attrs["crs"];
  if (image.attrs.contains("geo_keys")) attrs["geo_keys"] = dump_json(image.attrs["geo_keys"]);
  attrs["GeoTransform"] = fmt::format("{} {} {} {} {} {}", t[2], t[0], t[1], t[5], t[3], t[4]);
  return attrs;
}

}  // namespace

std::map<std::string, std::shared_ptr<StoredArray>> coordinates_of(const Image& image,
                                                                   const std::string& path) {
  std::map<std::string, std::shared_ptr<StoredArray>> arrays;
  if (!image.transform) return arrays;
  const Transform& t = *image.transform;
  arrays[kGridMapping] = make_file_array(
      std::make_shared<CellCentres>(image, path + "/" + kGridMapping, Coords(), 0, 0), {},
      {dump_json(grid_mapping_attrs(image, t))});
  if (t[1] != 0 || t[3] != 0) return arrays;
  for (const Axis& axis : image.axes) {
    if ((axis.of_page != kColumns && axis.of_page != kRows) || axis.name.empty()) continue;
    const bool is_x = axis.of_page == kColumns;
    arrays[axis.name] = make_file_array(
        std::make_shared<CellCentres>(image, path + "/" + axis.name, Coords{axis.length},
                                      is_x ? t[2] : t[5], is_x ? t[0] : t[4]),
        {axis.name}, {dump_json({{"axis", is_x ? "X" : "Y"}})});
  }
  return arrays;
}

}  // namespace chunkwise::internal::tiff
