#pragma once

#include <string>

#include "store/store.hpp"

namespace chunkwise::internal {

/// The entries of the zip file with that key, as it is now, for reading only. Of entries with one
/// name the last counts, and those whose names are no keys are left out. Throws DataError if the
/// file is damaged.
StorePtr open_zip_store(const Store& store, const std::string& key);

/// Makes a zip file of the files below `folder`, without compressing them. Errors name `shown`.
void write_zip(const std::string& folder, const std::string& path, const std::string& shown);

/// The content of a zip file with the keys below `prefix`, uncompressed and with a fixed date.
/// They are erased from the store on the way.
Bytes move_into_zip(Store& store, const std::string& prefix);

}  // namespace chunkwise::internal
