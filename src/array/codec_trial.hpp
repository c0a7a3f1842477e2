#pragma once

#include <functional>
#include <optional>
#include <string>

#include "array/layout_choice.hpp"

namespace chunkwise::internal {

using CodecMaker = std::function<CodecPtr(const std::string& name)>;

/// The name of the lossless codec that best serves `favor` on a few sample blocks. Only sizes are
/// compared, never times, so the same values always give the same choice.
std::string try_codecs(const ArrayGeometry& geometry, Favor favor, Place place,
                       const BlockSampler& sample, const CodecMaker& make_codec);

/// The fastest codec with which the samples are no larger than with zarr-python's default. Empty
/// if that is the default itself.
std::optional<std::string> faster_than_plain_zstd(const ArrayGeometry& geometry,
                                                  const BlockSampler& sample,
                                                  const CodecMaker& make_codec);

}  // namespace chunkwise::internal
