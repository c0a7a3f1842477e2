#pragma once

// The Zarr v3 metadata of what ranks write. The leader makes it, and sends it to the others.

#include <map>
#include <string>

#include "chunkwise/mpi.hpp"
#include "codec/json.hpp"
#include "exchange.hpp"

namespace chunkwise::internal::inline collective {

/// The text of each array's zarr.json, by name.
using ArrayDocuments = std::map<std::string, std::string>;

std::string encode_documents(const ArrayDocuments& documents);
ArrayDocuments decode_documents(std::string_view bytes);

/// Throws ValueError or TypeError for options that do not suit the array. `name` is for messages.
std::string document_for(const HeldArray& held, const mpi::ArrayOptions& options, int servers,
                         const std::string& name);

/// The options without all that would change values.
mpi::ArrayOptions lossless(mpi::ArrayOptions options);

/// The same array with an axis of steps in front, of length 0 and one step to a chunk.
std::string with_step_axis(const std::string& document, const std::string& name);

std::string with_length(const std::string& document, std::int64_t length);
std::string with_attrs_of(const std::string& document, const std::string& other);

/// A group, with the consolidated metadata of its members if there are any.
std::string group_text(const std::string& attrs, const ArrayDocuments& members = {});

/// What ranks need to write the array that will lie at `path`, below `key` of their batch.
WrittenArray written_array(HeldArray held, const std::string& document,
                           std::optional<int> keep_bits, const std::string& path, std::string key);

}  // namespace chunkwise::internal::inline collective
