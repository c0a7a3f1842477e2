#pragma once

#include <memory>
#include <optional>
#include <string>

#include "chunkwise/bridge.hpp"
#include "store/url.hpp"

namespace chunkwise::internal {

inline constexpr std::string_view kMountScheme = "store";

/// Puts another language's store behind the engine's interface. Its keys follow `root` in paths.
StorePtr make_bridge(std::shared_ptr<BridgedStore> store, std::string root);

/// A value of such a store. Null if it is absent.
std::unique_ptr<Value> open_bridged_value(std::shared_ptr<const BridgedStore> store,
                                          const std::string& key, std::string shown,
                                          FirstRead first);

/// A value that such a store has left to the engine to read.
std::unique_ptr<Value> open_file_part(FilePart part, FirstRead first);

/// Such a store can neither rename nor copy. If nothing is below `prefix`, values go straight to
/// their keys, and the metadata follows with the commit. Otherwise all goes to a temporary folder,
/// and the commit removes what was there and uploads that.
std::unique_ptr<Stage> make_bridge_stage(StorePtr store, const std::string& prefix);

/// The store of a `Mount`. Throws IoError if that is gone, or was another process's.
StoreAndKey open_mounted_url(const std::string& url);

/// What the `UrlOpener` gives. Empty if none is set.
std::optional<StoreAndKey> open_bridged_url(const std::string& url);

}  // namespace chunkwise::internal
