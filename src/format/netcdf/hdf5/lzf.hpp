#pragma once

#include "codec/stages.hpp"

namespace chunkwise::internal::hdf5 {

/// LZF, which h5py brings along as a filter of its own. It is never written.
ByteCodecPtr make_lzf_decoder();

}  // namespace chunkwise::internal::hdf5
