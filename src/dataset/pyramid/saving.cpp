#include "api/saving.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/axes.hpp"
#include "api/group_state.hpp"
#include "api/state.hpp"
#include "base/dtypes.hpp"
#include "base/fail.hpp"
#include "chunkwise/manipulation.hpp"
#include "chunkwise/pyramid.hpp"
#include "codec/spelling.hpp"
#include "codec/traits.hpp"
#include "dataset/pyramid/level_target.hpp"
#include "dataset/pyramid/levels.hpp"
#include "format/conventions/fill_attribute.hpp"
#include "format/conventions/pixels.hpp"
#include "format/formats.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// The values of the first level, in the image's order of axes, and the attributes that still hold.
Array values_to_save(const Array& image, bool labels) {
  NodePtr node = node_of(image);
  Attrs attrs = typed_attrs(image);
  const DType dtype = node->dtype();
  if (labels ? !dtype.is_integer() && !dtype.is_bool() : !dtype.is_real()) {
    refuse_dtype(labels ? "a pyramid of labels" : "a pyramid", dtype);
  }
  // A mean of stored values would take in those that stand for missing ones.
  if (const std::optional<CfDecoding> decoding =
          labels ? std::nullopt : cf_decoding(attrs, dtype)) {
    node = decoded_as(node, decoding, decoding->dtype);
    attrs = decoding->remaining_attrs;
  }
  if (node->dtype().is_bool()) node = cast(node, uint8);
  if (node->dtype() == float16) node = cast(node, float32);
  Json kept = parse_json(attrs.json);
  for (const char* key : {kPixelSize, kPixelUnits, kFill, kMissing, "tiff_levels"}) kept.erase(key);
  // Labels are names, which no reader may scale.
  for (const char* key : {"scale_factor", "add_offset"}) {
    if (labels) kept.erase(key);
  }
  return make_array(node, {}, attrs.replaced_by({dump_json(kept)}));
}

/// With these attributes, a pyramid that is made from the first level has the same calibration.
Attrs with_pixel_sizes(const Attrs& attrs, const ImageAxes& image) {
  Json all = parse_json(attrs.json);
  for (std::size_t axis = 0; axis < image.axes.size(); ++axis) {
    const OmeAxis& named = image.axes[axis];
    if (image.sizes[axis] == 0) continue;
    all[kPixelSize][named.name] = image.sizes[axis];
    if (!named.unit.empty()) all[kPixelUnits][named.name] = named.unit;
  }
  return attrs.replaced_by({dump_json(all)});
}

/// Viewers fetch a block at a time, so it has one moment and one channel, and is about as long on
/// each axis of space. Powers of two stay even, as halving needs.
Coords block_for(const Coords& shape, DType dtype, const std::vector<OmeAxis>& axes,
                 std::int64_t bytes) {
  Coords block(shape.size(), 1);
  for (Coords before; before != block;) {
    before = block;
    for (int axis = shape.size() - 1; axis >= 0 && axes[axis].is_space(); --axis) {
      Coords grown = block;
      grown[axis] = std::min(2 * block[axis], shape[axis]);
      if (byte_size(grown, dtype) <= bytes) block = grown;
    }
  }
  return block;
}

/// Long along the last axes, so that few strips or pages of the source are needed at a time.
Coords chunk_for(const Coords& shape, DType dtype, const Coords& block) {
  std::int64_t room = std::min<std::int64_t>(16 * kMiB / byte_size(block, dtype), 4096);
  Coords chunk = block;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    const std::int64_t blocks = ceil_div(shape[axis], block[axis]);
    const std::int64_t taken = ceil_div(blocks, ceil_div(blocks, room));
    chunk[axis] *= taken;
    room /= taken;
  }
  return chunk;
}

Layout layout_for(const Draft& draft, Layout layout, const Node& level,
                  const std::vector<OmeAxis>& axes) {
  const Coords& shape = level.shape();
  if (layout.chunk_shape || layout.block_shape || is_codec_list(layout.codec)) {
    return draft.adapt(layout, shape, level.dtype());
  }
  const Coords block = block_for(shape, level.dtype(), axes, 256 * kKiB);
  layout.block_shape = block.to_shape();
  layout.chunk_shape = chunk_for(shape, level.dtype(), block).to_shape();
  if (draft.adapt(layout, shape, level.dtype()).block_shape != layout.block_shape) {
    // The format has no shards, so each block is a file.
    layout.chunk_shape = layout.block_shape =
        block_for(shape, level.dtype(), axes, kMiB).to_shape();
  }
  return layout;
}

/// Each level is a pass that also makes the next.
void write_levels(Draft& draft, const std::string& path, const Array& first,
                  const PyramidPlan& plan, const Layout& asked, Summary summary) {
  NodePtr level = node_of(first);
  const Scalar zero = Scalar::zero(level->dtype());
  Dims dims;
  for (const OmeAxis& axis : plan.multiscales.axes) dims.push_back(axis.name);
  for (std::size_t number = 0; number <= plan.factors.size(); ++number) {
    const std::string name = std::to_string(number);
    const Layout layout = layout_for(draft, asked, *level, plan.multiscales.axes);
    const ArrayGeometry geometry = geometry_chooser(level, zero, layout, Place::Storage)({});
    const auto stored = std::make_shared<ArrayTarget>(
        path + "/" + name, [&](const auto& /*grain*/) { return geometry; },
        [&](const ArrayGeometry& /*geometry*/, const BlockSampler& sample) {
          return draft.add_array(
              name, {geometry, choose_codec(geometry, layout, Place::Storage, sample), dims,
                     number == 0 ? typed_attrs(first) : Attrs()});
        });
    if (number == plan.factors.size()) return evaluate({{level, stored}});
    const auto target = std::make_shared<LevelTarget>(stored, geometry, plan.factors[number],
                                                      summary, config().memory);
    evaluate({{level, target}});
    level = target->next_level();
  }
}

std::unique_ptr<Draft> begin_pyramid(const Location& place, const DraftOptions& options) {
  const Format& format = format_to_write(place, options.format);
  // A zip file is a container with no name of its own.
  if ((!format.name.empty() && !format.name.starts_with("zarr")) || options.format == "nczarr") {
    fail<ValueError>("a pyramid is OME-Zarr, and cannot be saved as {}", format.words);
  }
  return format.begin(place, options);
}

}  // namespace

Group save_pyramid(const Array& image, const std::string& path, const PyramidOptions& options,
                   const SaveOptions& saving) {
  Dims dims = checked_dims(saving.dims.value_or(image.dims()), image.ndim());
  dims.resize(image.ndim());
  const Location given = locate(path);
  const Location target = given.child(saving.name);
  const std::optional<OmeImage> labels_of =
      options.labels ? image_labelled_by(target) : std::nullopt;
  if (labels_of && labels_of->shape.to_shape() == image.shape() &&
      std::ranges::all_of(dims, &std::string::empty)) {
    std::ranges::transform(labels_of->multiscales.axes, dims.begin(), &OmeAxis::name);
  }
  const ImageAxes axes = image_axes(image, dims, options);
  if (image.size() == 0) throw ValueError("an image with no pixels has no pyramid");
  if (options.labels && codec_traits(saving.codec).is_lossy) {
    fail<ValueError>("the codec {} would change labels", saving.codec);
  }
  const Array values = values_to_save(image, options.labels);
  Array first = reshape(permute_dims(values, axes.order), axes.shape.to_shape());
  ArrayState::of(first).set_attrs(with_pixel_sizes(typed_attrs(values), axes));

  const PyramidPlan plan = plan_pyramid(axes, options, labels_of);
  const Summary summary = options.labels || image.dtype().is_bool() ? Summary::Mode : Summary::Mean;

  // As a member of its image, labels get the group between and the image's version of Zarr.
  const std::unique_ptr<Draft> draft =
      begin_pyramid(labels_of ? target.parent().parent() : given,
                    {labels_of ? "labels/" + last_part(target.key) : saving.name, saving.format,
                     saving.overwrite});
  const Attrs extra = Attrs::parse(saving.attrs.value_or("{}"));
  Json attrs = parse_json(extra.json);
  attrs["ome"] = ome_attribute(plan.multiscales, summary == Summary::Mode ? "mode" : "mean");
  if (options.labels) attrs["ome"]["image-label"] = Json::object();
  if (labels_of) attrs["ome"]["image-label"]["source"]["image"] = "../../";
  draft->add_group("", {dump_json(attrs), extra.types});
  write_levels(*draft, target.path(), first, plan, layout_of(saving), summary);
  const StoredNode root = draft->commit();
  if (labels_of) list_labels(target);
  return std::get<Group>(GroupState::present(root, false));
}

}  // namespace chunkwise
