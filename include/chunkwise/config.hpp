#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace chunkwise {

/// How far the running pass has come.
struct Progress {
  int pass = 0;  ///< Counted from 1.
  int passes = 0;
  std::int64_t bytes_done = 0;  ///< Of uncompressed values. The last report has `bytes_total`.
  std::int64_t bytes_total = 0;
};

/// Options for the whole process. An evaluation keeps those that were set when it began.
struct Config {
  /// Default: CHUNKWISE_THREADS, else the CPUs that affinity and cgroup limits allow.
  int threads = 1;
  /// Bounds one evaluation's working memory, in bytes; results kept in memory come on top.
  /// Default: CHUNKWISE_MEMORY, else a quarter of the memory that the process may use.
  std::int64_t memory = 0;
  /// Where intermediate results that exceed `memory` go. Empty means the system's temporary folder.
  std::string temp_dir{};
  /// Called now and then on the thread that began the evaluation. May be empty.
  std::function<void(const Progress&)> progress{};
  /// Called about every 50 ms on that thread. Throwing from it stops the evaluation cleanly.
  std::function<void()> check_interrupt{};
};

/// Throws ValueError if an environment variable that sets a default cannot be understood.
Config config();

/// Throws ValueError for a thread count or a memory size that cannot work.
void set_config(Config config);

/// Reads a size such as "512MiB", "2 GB" or "1048576". Throws ValueError.
std::int64_t parse_bytes(std::string_view text);

/// The library's version, such as "0.1.0".
std::string_view version();

}  // namespace chunkwise
#pragma GCC visibility pop
