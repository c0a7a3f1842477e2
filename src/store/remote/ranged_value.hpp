#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "store/remote/http.hpp"
#include "store/store.hpp"

namespace chunkwise::internal {

/// Completes a GET of one key and sends it. Empty if the key is absent. Throws unless the answer is
/// a success or has the status 416.
using GetRange = std::function<std::optional<HttpResponse>(HttpRequest)>;

struct RangedOptions {
  /// Whether a value that has been replaced throws Conflict, so that the change is tried again.
  bool is_guarded = false;
  /// Whether `Content-Encoding: gzip` is undone. Such a value is fetched whole.
  bool inflates = false;
};

/// A value that is read by range requests. Null if it is absent. Once it has been replaced, a read
/// throws StaleError.
std::unique_ptr<Value> open_ranged_value(GetRange get, std::string shown, FirstRead first,
                                         RangedOptions options);

/// The ETag of such a value, or else its time of change.
std::string version_of(const Value& value);

}  // namespace chunkwise::internal
