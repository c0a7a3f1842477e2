#include "api/evaluation.hpp"

#include <cmath>

#include "array/memory_array.hpp"
#include "chunkwise/scopes.hpp"
#include "codec/traits.hpp"

namespace chunkwise::internal {

void evaluate(const std::vector<Request>& requests) {
  const StringScope strings;
  Plan plan(config());
  plan_requests(plan, requests);
  plan.run();
}

void evaluate_into(const NodePtr& node, void* destination) {
  evaluate({{node, memory_target({static_cast<std::byte*>(destination),
                                  dense_strides(node->shape(), node->dtype().itemsize())})}});
}

ArrayTarget::ChooseGeometry geometry_chooser(const NodePtr& node, const Scalar& fill_value,
                                             const Layout& layout, Place place) {
  // The fill value pads edge blocks, and some codecs take only finite numbers.
  const bool needs_finite = fill_value.dtype().is_float() &&
                            !std::isfinite(fill_value.as<double>()) &&
                            codec_traits(layout.codec).needs_finite;
  const Scalar fill = needs_finite ? Scalar(0).cast(fill_value.dtype()) : fill_value;
  return [shape = node->shape(), fill, layout, place](const std::optional<Coords>& grain) {
    ArrayGeometry geometry = choose_geometry(shape, fill.dtype(), fill, layout, grain);
    // A mistake in the codec should show now, not after the passes that come first.
    if (!layout.codec.empty() || layout.keep_bits) choose_codec(geometry, layout, place, {});
    return geometry;
  };
}

std::shared_ptr<ArrayTarget> compressed_target(const NodePtr& node, const Scalar& fill_value,
                                               const Layout& layout) {
  return std::make_shared<ArrayTarget>(
      "compressed memory", geometry_chooser(node, fill_value, layout, Place::Memory),
      [layout](const ArrayGeometry& geometry, const BlockSampler& sample) {
        return create_in_memory(geometry, choose_codec(geometry, layout, Place::Memory, sample));
      },
      Place::Memory);
}

}  // namespace chunkwise::internal
