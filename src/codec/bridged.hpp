#pragma once

#include <string>

#include "codec/catalogue.hpp"

namespace chunkwise::internal {

/// Adds the stage of a codec that the catalogue lacks, if the `CodecFinder` has it, and returns its
/// kind. Otherwise throws a DataError that lists the known codecs.
CodecInfo::Kind add_bridged_codec(const std::string& name, const Json& config,
                                  bool follows_serializer, PartialChain& chain);

}  // namespace chunkwise::internal
