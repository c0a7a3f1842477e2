#pragma once

#include <string>

#include "store/remote/http.hpp"

namespace chunkwise::internal {

/// Whether the answer has `Content-Encoding: gzip`.
bool is_gzipped(const HttpResponse& response);

/// Replaces a whole gzipped body by its content, which goes to a file if it is long. Throws a
/// DataError that names `shown` if it is damaged or past the limit.
void inflate_body(HttpResponse& response, const std::string& shown);

}  // namespace chunkwise::internal
