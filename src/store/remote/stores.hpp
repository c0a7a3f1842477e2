#pragma once

#include <string>

#include "store/url.hpp"

namespace chunkwise::internal {

/// A web server's files, for reading. The URL's user, password and query go with each request.
StoreAndKey open_http_url(const std::string& url);

/// A bucket. All that follows its name in the URL is the key, as it is.
StoreAndKey open_s3_url(const std::string& url);

/// A public bucket of Google Cloud Storage, for reading, with keys as on S3.
StoreAndKey open_gs_url(const std::string& url);

}  // namespace chunkwise::internal
