#pragma once

#include <functional>
#include <string>

#include "array/layout_choice.hpp"

namespace chunkwise::internal {

using CodecMaker = std::function<CodecPtr(const std::string& name)>;

/// The name of the lossless codec that best serves `favor` on a few sample blocks. Only sizes are
/// compared, never times, so the same values always give the same choice.
std::string try_codecs(const ArrayGeometry& geometry, Favor favor, Place place,
                       const BlockSampler& sample, const CodecMaker& make_codec);

}  // namespace chunkwise::internal
