#pragma once

#include <curl/curl.h>

namespace chunkwise::internal {

/// Must precede any other call of libcurl.
void start_curl();

/// Runs a transfer to its end, on the one thread that serves all, so that they share connections
/// and certificates. If `check_stop` throws, the transfer is broken off first.
CURLcode run_transfer(CURL* transfer);

}  // namespace chunkwise::internal
