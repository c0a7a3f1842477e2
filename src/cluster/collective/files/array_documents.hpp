#pragma once

// The Zarr v3 metadata of what ranks write. The leader makes it, and sends it to the others.

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "chunkwise/mpi.hpp"
#include "cluster/collective/exchange/exchange.hpp"
#include "codec/json.hpp"

namespace chunkwise::internal::inline collective {

/// The document of each array, by its name.
using ArrayDocuments = std::map<std::string, Json>;

/// Throws ValueError or TypeError for options that do not suit the array. `name` is for messages.
ArraySpec spec_for(const HeldArray& held, const mpi::ArrayOptions& options, int servers,
                   const std::string& name);

/// Whether the options pack buffers of `held` into integers.
bool packs(DType held, const mpi::ArrayOptions& options);

/// The options without all that would change the values in buffers of `held`.
mpi::ArrayOptions lossless(mpi::ArrayOptions options, DType held);

/// The same array with an axis of steps in front, of length 0 and one step to a chunk.
Json with_step_axis(Json array, const std::string& name);

/// The zarr.json of a group, with the consolidated metadata of its members if there are any.
std::string group_text(const std::string& attrs, const ArrayDocuments& members = {});

/// What ranks need to write the array that will lie at `path`, below `key` of their batch.
WrittenArray written_array(HeldArray held, const Json& document, std::optional<int> keep_bits,
                           const std::string& path, std::string key);

}  // namespace chunkwise::internal::inline collective
