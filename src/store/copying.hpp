#pragma once

#include <functional>
#include <string>

#include "store/store.hpp"

namespace chunkwise::internal {

/// The keys at any depth below `prefix`, without it, and sorted. Empty folders may be among them,
/// but temporary keys are not.
std::vector<std::string> keys_below(const Store& store, const std::string& prefix);

/// Makes a new local file with the key's value. Throws IoError if the key is absent.
void copy_to_file(const Store& store, const std::string& key, const std::string& path);

/// Does nothing if `from_key` is absent or is a folder.
void copy_value(const Store& from, const std::string& from_key, Store& to,
                const std::string& to_key);

/// Copies to `to` those keys below `prefix` of `from` that `to` lacks and `is_wanted` takes. Both
/// get the keys without the prefix. Temporary ones are left out.
void copy_absent_keys(const Store& from, const std::string& prefix, Store& to,
                      const std::function<bool(const std::string&)>& is_wanted);

}  // namespace chunkwise::internal
