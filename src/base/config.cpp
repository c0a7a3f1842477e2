#include "chunkwise/config.hpp"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <utility>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "base/parsing.hpp"
#include "base/threads/mutexes.hpp"
#include "base/threads/thread_scopes.hpp"
#include "base/threads/topology.hpp"

namespace chunkwise {

namespace {

using internal::fail;
using internal::trimmed;

constexpr int kMaxThreads = 4096;
constexpr std::int64_t kMinMemory = internal::kMiB;

internal::BriefMutex config_mutex;

/// Never destroyed, since its callbacks may belong to an interpreter that has already gone.
std::optional<Config>& current() {
  static auto* const config = new std::optional<Config>;
  return *config;
}

void check(const Config& config) {
  if (config.threads < 1 || config.threads > kMaxThreads) {
    fail<ValueError>("threads must be from 1 to {}, not {}", kMaxThreads, config.threads);
  }
  if (config.memory < kMinMemory) {
    fail<ValueError>("memory must be at least 1MiB, not {} bytes", config.memory);
  }
}

int parse_threads(std::string_view text) {
  const std::optional<int> threads = internal::parse_number<int>(text);
  if (!threads) fail<ValueError>("'{}' is not a count", text);
  return *threads;
}

Config defaults() {
  Config config{.threads = internal::topology().cpus,
                .memory = internal::topology().memory_bytes / 4};
  const auto read = [&](const char* name, auto& option, auto parse) {
    const char* text = std::getenv(name);
    if (text == nullptr || trimmed(text).empty()) return;
    try {
      option = parse(trimmed(text));
      check(config);
    } catch (const ValueError& error) {
      fail<ValueError>("{}: {}", name, error.what());
    }
  };
  read("CHUNKWISE_THREADS", config.threads, parse_threads);
  read("CHUNKWISE_MEMORY", config.memory, parse_bytes);
  return config;
}

}  // namespace

Config config() {
  if (const Config* own = internal::thread_scopes().config) return *own;
  const std::scoped_lock lock(config_mutex);
  std::optional<Config>& config = current();
  if (!config) config = defaults();
  return *config;
}

void set_config(Config config) {
  check(config);
  // The old callbacks are destroyed after the lock is released, as that may take other locks.
  std::optional<Config> swapped = std::move(config);
  const std::scoped_lock lock(config_mutex);
  current().swap(swapped);
}

ConfigScope::ConfigScope(Config config)
    : config_(std::move(config)), outer_(internal::thread_scopes().config) {
  check(config_);
  internal::thread_scopes().config = &config_;
}

ConfigScope::~ConfigScope() { internal::thread_scopes().config = outer_; }

std::int64_t parse_bytes(std::string_view text) {
  text = trimmed(text);
  double number = -1;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  const std::string unit = internal::lowered(trimmed({end, text.end()}));

  double factor = unit.empty() || unit == "b" ? 1 : 0;
  double power = 0;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    ++power;
    if (unit == prefix + "b") factor = std::pow(1000.0, power);
    if (unit == prefix + "ib" || unit == prefix) factor = std::pow(1024.0, power);
  }
  const double bytes = number * factor;
  if (factor == 0 || !(bytes >= 0 && bytes < 0x1p63)) {
    fail<ValueError>("'{}' is not a size; write one like 512MiB, 2GB or 1048576", text);
  }
  return static_cast<std::int64_t>(bytes);
}

std::string_view version() { return CHUNKWISE_VERSION; }

}  // namespace chunkwise
