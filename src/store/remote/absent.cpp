// For a build without libcurl.

#include "base/fail.hpp"
#include "store/remote/stores.hpp"

namespace chunkwise::internal {

StoreAndKey open_http_url(const std::string& url) {
  fail<DataError>("{} is a URL, and chunkwise was built without CHUNKWISE_S3",
                  without_secrets(url));
}

StoreAndKey open_s3_url(const std::string& url) { return open_http_url(url); }
StoreAndKey open_gs_url(const std::string& url) { return open_http_url(url); }

}  // namespace chunkwise::internal
